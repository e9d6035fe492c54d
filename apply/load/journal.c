#include "apply/load/journal.h"

#include "apply/postgres/books/books.h"
#include "common/base/crc32c.h"
#include "common/base/log.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdio.h>

#define OF_THIS_LOAD " FROM placer.load_step WHERE apply = $1 AND step !~ '^(layout|appended) '"

static const char *const KIND_NAMES[] = {
    [JOURNAL_PLAN] = "plan",         [JOURNAL_STATEMENT] = "statement", [JOURNAL_TABLE] = "table",
    [JOURNAL_ROWS] = "rows",         [JOURNAL_OWN_LAYOUT] = "layout",   [JOURNAL_STALE] = "stale",
    [JOURNAL_APPENDED] = "appended",
};

static ShortText step_name(JournalKind kind, uint32_t number)
{
    ShortText name;
    snprintf(name.text, sizeof name.text, "%s %" PRIu32, KIND_NAMES[kind], number);
    return name;
}

static void describe_table(const LoadTable *table, Buffer *out)
{
    buffer_format(out, "%" PRIu32 " %s %d", table->plan->source->oid, table->name, table->plan->has_rows);
    table_plan_add_condition(table->plan, out);
    for (size_t column = 0; column < table->plan->target->column_count; column++) {
        sql_add_name(out, table->plan->target->columns[column].name);
        table_plan_add_column(table->plan, column, &(LoadStamp){0}, out);
    }
}

static uint32_t plan_checksum(const Load *load)
{
    Buffer plan = {0};
    buffer_format(&plan, "%d %d %d", load->first, load->request->reload, load->settings->history);
    for (size_t index = 0; index < load->request->patterns.count; index++)
        buffer_add_string(&plan, load->request->patterns.names[index]);
    for (size_t index = 0; index < load->table_count; index++)
        describe_table(&load->tables[index], &plan);
    for (size_t index = 0; index < load->archive.count; index++)
        buffer_format(&plan, "%" PRIu32 " %s", load->archive.items[index].oid, load->archive.items[index].sql);
    const uint32_t checksum = crc32c(0, plan.data, plan.size);
    buffer_free(&plan);
    return checksum;
}

bool journal_read(Load *load, bool *resumes, Error *error)
{
    json_decref(load->journal);
    load->journal = json_object();
    bool exists;
    if (!books_exist(load->target.connection, &exists, error))
        return false;
    const Rows rows = exists ? carrier_query(&load->target, "SELECT step FROM placer.load_step WHERE apply = $1",
                                             PG_PARAMETERS(load->settings->id.text))
                             : (Rows){0};
    for (size_t row = 0; row < rows.count; row++)
        tree_set_bool(load->journal, rows_cell(&rows, row, 0), true);
    *resumes = journal_has(load, JOURNAL_PLAN, plan_checksum(load));
    return !load->target.failed;
}

bool journal_has(const Load *load, JournalKind kind, uint32_t number)
{
    return tree_bool(load->journal, step_name(kind, number).text);
}

const char *journal_entry(Carrier *carrier, JournalKind kind, uint32_t number, const char *undo)
{
    return carrier_sql(carrier, "INSERT INTO placer.load_step VALUES (%L, %L, %L) ON CONFLICT DO NOTHING",
                       carrier->settings->apply, step_name(kind, number).text, undo);
}

void journal_set_undo(Load *load, JournalKind kind, uint32_t number, const char *undo)
{
    carrier_query(&load->target, "UPDATE placer.load_step SET undo = $3 WHERE (apply, step) = ($1, $2)",
                  PG_PARAMETERS(load->settings->id.text, step_name(kind, number).text, undo));
}

void journal_undo(Load *load, bool keeps_extensions)
{
    if (json_object_size(load->journal) == 0)
        return;
    Carrier *target = &load->target;
    const char *apply = load->settings->id.text;
    const Rows rows = carrier_query(
        target, "SELECT step, undo" OF_THIS_LOAD " AND step !~ '^stale ' ORDER BY number DESC", PG_PARAMETERS(apply));
    if (rows.count > 0)
        log_info("the schema or the settings have changed since the load was interrupted, so it starts over");
    for (size_t row = 0; row < rows.count; row++) {
        const char *undo = rows_cell(&rows, row, 1);
        if (undo && !(keeps_extensions && text_starts_with(undo, "DROP EXTENSION ")))
            carrier_try(target, undo);
        carrier_query(target, "DELETE" OF_THIS_LOAD " AND step = $2", PG_PARAMETERS(apply, rows_cell(&rows, row, 0)));
        json_object_del(load->journal, rows_cell(&rows, row, 0));
    }
}

void journal_begin(Load *load)
{
    carrier_run(&load->target, journal_entry(&load->target, JOURNAL_PLAN, plan_checksum(load), NULL));
}

void journal_end(Load *load)
{
    carrier_query(&load->target, "DELETE" OF_THIS_LOAD, PG_PARAMETERS(load->settings->id.text));
}
