/* Placer's own tables on the source (common/pg/own_objects.h). Their rows are never written out, but those of two say
 * something:
 *
 *   progress   an apply commits its position there, with the tag of the database that first made the changes
 *   ddl        the optional DDL trigger puts the server's own text for objects there, as JSON
 *
 * A tag counts only if it starts with "placer:", which keeps it from passing for a replication origin. */
#pragma once

#include "dict/dictionary.h"
#include "miner/wal/outcome.h"

typedef enum {
    BOOK_NONE, /* a user's table */
    BOOK_PROGRESS,
    BOOK_DDL,
    BOOK_OTHER,
} Book;

/* For a table, or a transient heap. */
Book book_of(const Relation *relation);

/* A row of "ddl": {"changes": [...], "early": bool}. The caller owns *texts. */
MUST_CHECK bool books_read_ddl(const Relation *ddl, WalBytes tuple, const ToastSource *toast, json_t **texts,
                               Error *error);

/* A BEGIN needs the tag, and the position may be written last. So each write is noted as it is read, in `tags`. */
void books_note_tag(const Relation *progress, uint32_t xid, WalBytes tuple, Buffer *tags);
/* The last of them that commits, borrowed from tags; NULL if there is none. */
const char *books_committed_tag(const Buffer *tags, const WalOutcome *commit);
