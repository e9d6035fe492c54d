/* Why one of the target's processes does not answer, as another session sees it. */
#pragma once

#include "common/json/tree.h"
#include "common/pg/connection.h"

/* A "wait" of docs/apply.md, without its time and its words. The caller owns it. NULL on failure. */
MUST_CHECK json_t *cause_ask(PGconn *target, int32_t process, Error *error);
/* The same when no other session gets an answer either. */
NEVER_NULL json_t *cause_of_silence(int32_t process);
/* Puts it in words. They quote no statement, since that may hold a row. */
void cause_describe(const json_t *cause, Error *words);
