/* What an operator does with the error queue. */
#pragma once

#include "apply/postgres/books/tags.h"
#include "apply/postgres/run/loaded.h"
#include "apply/postgres/write/writer.h"
#include "common/io/file.h"

typedef struct {
    ApplySettings *settings;
    Holds *holds;
    Writer writer;
    PGconn *reader; /* the writer's connection is busy while a stored transaction is read */
    File hold;
    Loaded loaded;
    Tags tags;
} ErrorDesk;

/* A running worker waits until the desk is closed. Takes a zeroed desk; close it after a failure too. */
MUST_CHECK bool error_desk_open(ErrorDesk *desk, ApplySettings *settings, Error *error);
void error_desk_close(ErrorDesk *desk);

/* Applies a transaction whole, and removes its entry in the same commit. Take them in commit order. If the target
 * refuses it again, that is no failure of this call: *applied is false, and error has the cause, as does the entry. */
MUST_CHECK bool error_desk_retry(ErrorDesk *desk, const char *id, bool *applied, Error *error);
MUST_CHECK bool error_desk_delete(ErrorDesk *desk, const char *id, Error *error);
/* Brings `status` up to date. */
MUST_CHECK bool error_desk_finish(ErrorDesk *desk, Error *error);
