/* Schema "placer" on the source. Its rows are never written out, but those of two tables say something:
 *
 *   progress   an apply commits its position there, with the tag of the database that first made the changes
 *   ddl_text   the optional DDL trigger puts the server's own text for an object there
 *
 * The log does not show who is a superuser, and a role that may create a schema can make these tables where they do not
 * exist. So a tag is taken from them only if it starts with "placer:", which keeps it from passing for a replication
 * origin, and an apply checks the schema's owner on the source before it acts on either. */
#pragma once

#include "dict/dictionary.h"
#include "miner/wal/outcome.h"

typedef enum {
    BOOK_NONE, /* a user's table */
    BOOK_PROGRESS,
    BOOK_DDL_TEXT,
    BOOK_OTHER,
} Book;

Book book_of(const char *schema, const char *name);

/* A tuple's columns as {name: text}, without the null ones. The caller owns *row. */
MUST_CHECK bool books_read_row(const Relation *relation, WalBytes tuple, RowImage image, const ToastSource *toast,
                               json_t **row, Error *error);

/* A BEGIN needs the tag, and the position may be written last. So each write is noted as it is read, in `tags`. */
void books_note_tag(const Relation *progress, uint32_t xid, WalBytes tuple, Buffer *tags);
/* The last of them that commits, borrowed from tags; NULL if there is none. */
const char *books_committed_tag(const Buffer *tags, const WalOutcome *commit);
