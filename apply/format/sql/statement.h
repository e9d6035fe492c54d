/* One row change as a line of SQL for psql, in which every name and value stays data. Undo is a change with its two
 * rows swapped. The lines rely on what script_add_settings() and script_add_routines() set up. */
#pragma once

#include "common/queue/entry.h"

typedef struct {
    const Table *table;
    const Value *before; /* NULL to insert */
    const Value *after;  /* NULL to delete */
    bool exact;          /* the row must match `before` in every known value, and not only in its key */
} RowChange;

/* A value that is not known is neither matched nor assigned. An update that changes nothing adds no line. The caller
 * sees to it that `before` can tell its row from others. Fails on a value that has no text. */
MUST_CHECK bool statement_add(Buffer *out, const RowChange *change, Error *error);
/* A condition that is always true, and notes each row that it sees for the check of foreign keys. */
void statement_add_old_row(Buffer *out, const Table *table);

/* The row before an update or delete, as far as the log tells. room has TABLE_MAX_COLUMNS values. */
const Value *row_before(const Entry *entry, Value *room);
/* The row after an update, with the large values that only `before` has. */
const Value *row_after(const Entry *entry, const Value *before, Value *room);
