#include "apply/postgres/write/sets.h"

#include "apply/postgres/write/dml.h"
#include "common/pg/sql.h"

enum {
    SET_MAX_ROWS = 500, /* the server starts on one set while the next is being made */
    SCAN_MIN_ROWS = 8,
    COPY_MIN_ROWS = 16, /* COPY has to leave the pipeline, which costs two round trips */
    COPY_PIECE_SIZE = 64 * 1024,
};

/* In this order, so that a unique value is given up before another row takes it. */
typedef enum {
    STEP_DELETE,
    STEP_PROVE_ABSENT, /* a row that came and went must not have met one that was there */
    STEP_UPDATE,
    STEP_INSERT,
    STEP_COUNT,
} Step;

static bool row_takes_step(const NetRow *row, Step step)
{
    const bool remains = row->pair.new_row != NULL;
    switch (step) {
    case STEP_DELETE:
        return row->existed && (!remains || row->reinserted);
    case STEP_PROVE_ABSENT:
        return !row->existed && !remains;
    case STEP_UPDATE:
        return row->existed && remains && !row->reinserted;
    default:
        return remains && (!row->existed || row->reinserted);
    }
}

static const NetRow *next_in_step(const NetRow *row, Step step)
{
    while (row && !row_takes_step(row, step))
        row = row->next;
    return row;
}

/* With neither key nor index, each statement reads the whole table: so one takes all the rows, unless they are few. */
static size_t rows_per_statement(const NetTable *table, Step step)
{
    const TargetTable *target = table->target;
    if (step == STEP_INSERT || target->unique_key)
        return step == STEP_INSERT ? 1 : SET_MAX_ROWS;
    size_t count = 0;
    for (const NetRow *row = table->first; (row = next_in_step(row, step)); row = row->next)
        count++;
    return count < SCAN_MIN_ROWS || target->indexed || target->partitioned ? 1 : count;
}

static bool send_statements(const NetTable *table, Step step, Statement *statement, Session *session, Error *error)
{
    static Dml *const WRITERS[] = {dml_delete, dml_select, dml_update, dml_insert};
    const size_t most = rows_per_statement(table, step);
    RowPair *set = (RowPair *)buffer_reserve(&statement->set, most * sizeof *set);
    for (const NetRow *row = next_in_step(table->first, step); row;) {
        size_t count = 0;
        do {
            set[count++] = row->pair;
            row = next_in_step(row->next, step);
        } while (row && count < most && dml_rows_alike(table->table, set, &row->pair));
        statement_begin(statement, table->table, table->target, set, count);
        WRITERS[step](statement);
        if (!statement_send(statement, session, step == STEP_PROVE_ABSENT ? 0 : (int64_t)count, error))
            return false;
    }
    return true;
}

/* A COPY cannot be given up halfway without an error on the server, so its rows are checked first. */
static bool suits_copy(const NetTable *table, size_t *count)
{
    for (const NetRow *row = table->first; (row = next_in_step(row, STEP_INSERT)); row = row->next) {
        for (size_t at = 0; at < table->table->column_count; at++) {
            const Value *value = &row->pair.new_row[at];
            if (table->target->columns[at].written &&
                !(value_is_known(value) && value_is_writable(table->target, value)))
                return false;
        }
        ++*count;
    }
    return *count >= COPY_MIN_ROWS && table->target->written_count > 0;
}

static void add_copy_line(Buffer *out, const NetTable *table, const Value *row)
{
    for (size_t at = 0; at < table->table->column_count; at++) {
        if (!table->target->columns[at].written)
            continue;
        if (value_has_data(&row[at]))
            sql_add_copy_field(out, row[at].data, row[at].size);
        else
            buffer_add_text(out, "\\N");
        buffer_add_char(out, '\t');
    }
    out->data[out->size - 1] = '\n';
}

static bool copy_rows(const NetTable *table, size_t count, Buffer *text, Session *session, Error *error)
{
    buffer_clear(text);
    sql_format(text, "COPY %s (", table->target->name);
    dml_add_names(text, table->table, table->target);
    buffer_add_text(text, ") FROM STDIN");
    if (!session_run(session, buffer_text(text), error))
        return false;
    for (const NetRow *row = next_in_step(table->first, STEP_INSERT); row;) {
        buffer_clear(text);
        for (; row && text->size < COPY_PIECE_SIZE; row = next_in_step(row->next, STEP_INSERT))
            add_copy_line(text, table, row->pair.new_row);
        if (!session_copy_data(session, text, error))
            return false;
    }
    return session_copy_end(session, count, error);
}

static bool write_step(const NetTable *table, Step step, Statement *statement, Session *session, Error *error)
{
    if (step == STEP_PROVE_ABSENT && !table->target->unique_key)
        return true;
    size_t count = 0;
    return step == STEP_INSERT && suits_copy(table, &count) ? copy_rows(table, count, &statement->data, session, error)
                                                            : send_statements(table, step, statement, session, error);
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
