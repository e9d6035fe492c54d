/* A statement about some rows of one table; dml.h writes its text. Values are always parameters. One row's are plain; a
 * set's are arrays, one for each column, unnested as `v`. The table is `t`. */
#pragma once

#include "apply/postgres/write/catalog.h"
#include "apply/postgres/write/change.h"

typedef struct {
    const Value *old_row; /* finds the row: by its key, and by every known value if old_kind is OLD_FULL */
    const Value *new_row;
    OldKind old_kind;
} RowPair;

/* A zeroed Statement is empty and valid. It keeps its memory from one use to the next. */
typedef struct {
    const Table *table;
    const TargetTable *target;
    const RowPair *rows;
    size_t row_count;
    Buffer sql;
    Buffer arrays; /* the select list of v */
    Buffer text;
    Buffer data;    /* the parameters, each text with a NUL */
    Buffer offsets; /* a u64 for each, UINT64_MAX for null */
    Buffer sizes;   /* an int for each: 0 unless it is binary */
    Buffer pointers;
    Buffer set;           /* for its user to gather rows in */
    const Value *refused; /* a value that cannot be written */
    size_t refused_column;
} Statement;

typedef enum {
    OLD_VALUE,
    NEW_VALUE,
} Side;

void statement_free(Statement *statement);
void statement_begin(Statement *statement, const Table *table, const TargetTable *target, const RowPair *rows,
                     size_t count);

static inline RowPair row_pair_of(const Change *change)
{
    return (RowPair){change_identity(change), change->new_row, change->old_kind};
}

/* These add an expression to statement->sql. */
void statement_add_value(Statement *statement, size_t column, Side side);
/* Of one row: any other parameter. */
void statement_add_text(Statement *statement, const char *text);
/* Of a set: each row's number, from 1. */
void statement_add_ordinal(Statement *statement);
/* Of a set: whether the log has the column's new value. */
void statement_add_known_flags(Statement *statement, size_t column);

/* These fail on a value that cannot be written. */
MUST_CHECK bool statement_send(Statement *statement, Session *session, int64_t rows, Error *error);
MUST_CHECK PGresult *statement_query(Statement *statement, Session *session, Error *error); /* of one row */

static inline bool value_is_writable(const TargetTable *target, const Value *value)
{
    return value->state != VALUE_UNDECODED && (value->state != VALUE_BYTES || target->takes_bytes);
}
