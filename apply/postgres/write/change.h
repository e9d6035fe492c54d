/* A change that is held in memory until it is written. */
#pragma once

#include "common/base/arena.h"
#include "common/queue/entry.h"

typedef struct {
    EntryKind kind; /* a row, ENTRY_SEQUENCE or ENTRY_MESSAGE */
    OldKind old_kind;
    bool late; /* it must wait for an earlier batch: see run/dependencies.h */
    Scn scn;
    const Transaction *transaction;
    const Table *table;
    const Value *old_row;
    const Value *new_row;
    const Entry *other; /* the whole entry, if it is no row */
} Change;

/* Borrows the entry's rows. */
Change change_of_row(const Entry *entry);
Entry change_entry(const Change *change);

/* The row that says which row of the target is meant. */
static inline const Value *change_identity(const Change *change)
{
    return change->old_row ? change->old_row : change->new_row;
}

/* A copy of `row` in which what it leaves unknown comes from `earlier`. Without such a value, `row` itself. */
const Value *row_complete(const Table *table, const Value *row, const Value *earlier, Arena *arena);
bool row_is_complete(const Table *table, const Value *row);
uint64_t row_key_hash(const Table *table, const Value *row);
bool row_keys_equal(const Table *table, const Value *left, const Value *right);
/* Whether an update gives its row another replica key. */
bool change_moves_key(const Change *change);

/* The statement that gives a table a replica identity on the source. The caller frees it. */
NEVER_NULL char *table_identity_remedy(const Table *table);

/* JSON objects of the known values, as text or null. NULL for a row that the change does not have. */
typedef struct {
    char *old_row;
    char *new_row;
} RowsJson;

/* Call rows_json_free() after a failure too. */
MUST_CHECK bool change_to_json(const Change *change, RowsJson *rows, Error *error);
void rows_json_free(RowsJson *rows);
/* What jsonb cannot hold as text: {"hex": "e9"}. */
void bytes_add_json(Buffer *out, const Value *value);
