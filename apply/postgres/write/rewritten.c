#include "apply/postgres/write/rewritten.h"

#include "apply/postgres/write/dml.h"

#include <stdlib.h>

/* Whether the target's row must already have the new value of a column that was there before. */
static bool is_checked(const Rewrite *rewrite, int16_t number)
{
    if (rewrite->retyped[number])
        return rewrite->is_contested;
    /* A USING that keeps the type shows in no definition. */
    const bool has_no_cause = !rewrite->has_added && !rewrite->has_retyped;
    return rewrite->in_loop || rewrite->has_new_keys || (rewrite->is_contested && has_no_cause);
}

/* Sorts the row's values into those that the target's row must have, and those that it gets. False if it has no key
 * that the target's row could have. */
static bool split_row(const Rewrite *rewrite, const Change *change, Value *expected, Value *assigned)
{
    const Table *table = change->table;
    bool is_findable = table->has_replica_key && rewrite->table->has_replica_key;
    for (size_t at = 0; at < table->column_count; at++) {
        const Column *column = &table->columns[at];
        const bool is_sources = column->number >= 1 && column->number <= TABLE_MAX_COLUMNS;
        const bool is_added = is_sources && rewrite->added[column->number];
        const bool is_expected =
            column->replica_key || (is_sources && !is_added && is_checked(rewrite, column->number));
        is_findable &= !(is_added && column->replica_key);
        expected[at] = is_expected ? change->new_row[at] : (Value){.state = VALUE_ABSENT};
        assigned[at] = is_added || !rewrite->is_contested ? change->new_row[at] : (Value){.state = VALUE_UNCHANGED};
    }
    return is_findable;
}

static bool run(Writer *writer, bool *fits, Error *error)
{
    PGresult *result = statement_query(&writer->statement, &writer->session, error);
    const bool ran = result != NULL;
    *fits = ran && result_rows(result) > 0;
    PQclear(result);
    return ran;
}

bool rewritten_write(Writer *writer, const TargetTable *target, const Change *change, bool merging, Error *error)
{
    const Rewrite *rewrite = rewrite_of(writer, change);
    const size_t count = change->table->column_count;
    Value *values = memory_zeroed(2 * count + 1, sizeof *values);
    const RowPair pair = {values, values + count, rewrite->is_contested || rewrite->has_new_keys ? OLD_FULL : OLD_KEY};
    bool fits = split_row(rewrite, change, values, values + count);
    bool written = true;
    if (fits) {
        statement_begin(&writer->statement, change->table, target, &pair, 1);
        dml_update(&writer->statement);
        written = merging
                      ? statement_send(&writer->statement, &writer->session, rewrite->is_accepted ? ANY_ROWS : 1, error)
                      : run(writer, &fits, error);
    }
    free(values);
    return written && (fits || sharing_refuse_rewrite(&writer->sharing, rewrite, error));
}

bool refill_make_way(Writer *writer, const TargetTable *target, const Change *change, Error *error)
{
    const RowPair pair = {change->new_row, NULL, OLD_FULL};
    statement_begin(&writer->statement, change->table, target, &pair, 1);
    dml_delete(&writer->statement);
    return statement_send(&writer->statement, &writer->session, ANY_ROWS, error);
}
