#include "apply/postgres/write/sets.h"

#include "apply/postgres/write/copy.h"
#include "apply/postgres/write/dml.h"

#include <stdlib.h>

enum {
    SET_MAX_ROWS = 500, /* the server starts on one set while the next is being made */
    SCAN_MIN_ROWS = 8,
};

/* In this order, so that a unique value is given up before another row takes it. */
typedef enum {
    STEP_DELETE,
    STEP_PROVE_ABSENT, /* a row that came and went must not have met one that was there */
    STEP_UPDATE,
    STEP_INSERT,
    STEP_COUNT,
} Step;

static bool row_takes_step(const NetTable *table, const NetRow *row, Step step)
{
    const bool remains = row->pair.new_row != NULL;
    switch (step) {
    case STEP_DELETE:
        return row->existed && (!remains || row->reinserted);
    case STEP_PROVE_ABSENT:
        return !row->existed && !remains && table->target->unique_key;
    case STEP_UPDATE:
        return row->existed && remains && !row->reinserted;
    default:
        return remains && (!row->existed || row->reinserted);
    }
}

static size_t gather(const NetTable *table, Step step, Buffer *set)
{
    buffer_clear(set);
    for (const NetRow *row = table->first; row; row = row->next) {
        if (row_takes_step(table, row, step))
            buffer_add(set, &row->pair, sizeof row->pair);
    }
    return set->size / sizeof(RowPair);
}

/* Shorter texts first, which is the index's order for whole numbers, and for any keys of one length. */
static int compare_keys(const void *left, const void *right, void *context)
{
    const Table *table = context;
    for (size_t at = 0; at < table->column_count; at++) {
        const Value *one = &((const RowPair *)left)->old_row[at];
        const Value *other = &((const RowPair *)right)->old_row[at];
        if (!table->columns[at].replica_key)
            continue;
        const int order = one->size != other->size ? (one->size > other->size) - (one->size < other->size)
                                                   : memcmp(one->data, other->data, one->size);
        if (order != 0)
            return order;
    }
    return 0;
}

/* With neither key nor index, each statement reads the whole table: so one takes all the rows, unless they are few. */
static size_t rows_per_statement(const TargetTable *target, Step step, size_t count)
{
    if (step == STEP_INSERT)
        return 1;
    if (target->unique_key)
        return SET_MAX_ROWS;
    return count < SCAN_MIN_ROWS || target->indexed || target->partitioned ? 1 : count;
}

static bool write_step(const NetTable *table, Step step, Statement *statement, Session *session, Error *error)
{
    static Dml *const WRITERS[] = {dml_delete, dml_select, dml_update, dml_insert};
    const TargetTable *target = table->target;
    const size_t count = gather(table, step, &statement->set);
    RowPair *rows = (RowPair *)statement->set.data;
    if (step == STEP_INSERT && copy_suits(table->table, target, rows, count))
        return copy_rows(table->table, target, rows, count, session, error);
    /* Neighbours in the index share pages. Where another value is unique, the source's order is the safer one. */
    if (step != STEP_INSERT && count > SET_MAX_ROWS && target->unique_key && !target->other_uniques)
        qsort_r(rows, count, sizeof *rows, compare_keys, (void *)table->table);
    const size_t most = rows_per_statement(target, step, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (end++; end < count && end - first < most && dml_rows_alike(table->table, &rows[first], &rows[end]);)
            end++;
        statement_begin(statement, table->table, target, rows + first, end - first);
        WRITERS[step](statement);
        if (!statement_send(statement, session, step == STEP_PROVE_ABSENT ? 0 : (int64_t)(end - first), error))
            return false;
    }
    return true;
}

bool sets_write_table(NetTable *table, Statement *statement, Session *session, Error *error)
{
    bool written = true;
    for (Step step = 0; written && step < STEP_COUNT; step++)
        written = write_step(table, step, statement, session, error);
    net_table_empty(table);
    return written;
}

bool sets_write(Net *net, Statement *statement, Session *session, Error *error)
{
    bool written = true;
    for (Step step = 0; step < STEP_COUNT; step++) {
        for (const NetTable *table = net->first; written && table; table = table->next)
            written = write_step(table, step, statement, session, error);
    }
    net_empty(net);
    return written;
}
