/* --format sql: a script for psql that makes the changes again, transaction by transaction. */
#include "apply/format/describe.h"
#include "apply/format/format.h"
#include "apply/format/sql/script.h"
#include "apply/format/sql/statement.h"
#include "common/base/log.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    Output *output;
    Script script;
    bool has_preamble;
    Value before[TABLE_MAX_COLUMNS];
} Redo;

static void *redo_open(Output *output)
{
    Redo *redo = memory_zeroed(1, sizeof *redo);
    redo->output = output;
    return redo;
}

static void redo_close(void *state)
{
    Redo *redo = state;
    script_free(&redo->script);
    free(redo);
}

static void add_begin(Redo *redo, const Transaction *transaction)
{
    Buffer *out = &redo->output->text;
    if (!redo->has_preamble)
        script_add_preamble(out, false);
    redo->has_preamble = true;
    script_add_heading(out, transaction);
    buffer_add_text(out, "BEGIN;\n");
}

static bool add_row(Redo *redo, const Entry *entry, Error *error)
{
    const Table *table = entry->table;
    RowChange change = {.table = table, .after = entry->new_row};
    if (script_leaves_out(&redo->script, table))
        return true;
    if (entry->kind == ENTRY_UPDATE || entry->kind == ENTRY_DELETE) {
        if (entry->old_kind != OLD_FULL && (!table->has_replica_key || (!entry->old_row && !entry->new_row)))
            return error_set(error, ERROR_UNSUPPORTED,
                             "Leave the table out with --exclude. For later changes, give it a primary key or "
                             "REPLICA IDENTITY FULL.",
                             "cannot redo the %s at %s: the log does not say which row of \"%s.%s\" it changed",
                             entry_kind_name(entry->kind), scn_text(entry->scn).text, table->schema, table->name);
        change.before = row_before(entry, redo->before);
    }
    return statement_add(&redo->output->text, &change, error);
}

/* The log lists every table that a cascade reached. */
static void add_truncate(Redo *redo, const Entry *entry)
{
    Buffer *out = &redo->output->text;
    const size_t start = out->size;
    for (size_t i = 0; i < entry->table_count; i++) {
        const Table *table = entry->tables[i];
        sql_format(out, "%s%s%I.%I", i > 0 ? ", " : "TRUNCATE ", table->kind == 'p' ? "" : "ONLY ", table->schema,
                   table->name);
    }
    if (entry->truncate_flags & TRUNCATE_RESTART_IDENTITY)
        buffer_add_text(out, " RESTART IDENTITY");
    script_end_statement(out, start, false);
}

/* Unlike TRUNCATE, DELETE does not mind the foreign keys that point to the table. */
static void add_emptying(Redo *redo, const Entry *entry)
{
    Buffer *out = &redo->output->text;
    for (size_t i = 0; i < entry->table_count; i++) {
        const size_t start = out->size;
        if (script_leaves_out(&redo->script, entry->tables[i]))
            continue;
        sql_format(out, "DELETE FROM ONLY %I.%I", entry->tables[i]->schema, entry->tables[i]->name);
        script_end_statement(out, start, false);
    }
}

/* Rules pass a sequence for its table's sake, so a copy that has the table may still lack it. */
static void add_sequence(Buffer *out, const json_t *detail)
{
    const size_t start = out->size;
    Buffer name = {0};
    Buffer body = {0};
    sql_add_qualified(&name, tree_text_or_empty(detail, "schema"), tree_text_or_empty(detail, "name"));
    sql_format(&body, "BEGIN PERFORM setval(to_regclass(%L), ", buffer_text(&name));
    buffer_format(&body, "%" PRId64 ", %s); END", tree_int(detail, "last_value"),
                  tree_bool(detail, "is_called") ? "true" : "false");
    sql_format(out, "DO %L", buffer_text(&body));
    script_end_statement(out, start, false);
    buffer_free(&name);
    buffer_free(&body);
}

static void add_omission(Buffer *out, const Entry *entry)
{
    Buffer what = {0};
    if (entry->kind == ENTRY_DDL) {
        buffer_add_text(&what, "its DDL is not in this script: ");
        describe_ddl(&what, entry->detail);
    } else {
        buffer_add_text(&what, describe_mark(entry->detail));
    }
    buffer_format(out, "-- %s\n", buffer_text(&what));
    log_warning("transaction %s: %s", scn_text(entry->transaction->commit_scn).text, buffer_text(&what));
    buffer_free(&what);
}

static bool redo_add(void *state, const Entry *entry, Error *error)
{
    Redo *redo = state;
    Buffer *out = &redo->output->text;
    const bool writes = entry_is_row(entry->kind) || entry->table_count > 0 || entry->kind == ENTRY_SEQUENCE;
    if (!output_make_room(redo->output, error) ||
        (writes && !script_check_database(&redo->script, entry->transaction, error)))
        return false;
    if (entry_is_row(entry->kind))
        return add_row(redo, entry, error);
    if (entry->kind == ENTRY_BEGIN)
        add_begin(redo, entry->transaction);
    else if (entry->kind == ENTRY_COMMIT)
        buffer_add_text(out, "COMMIT;\n");
    else if (entry->kind == ENTRY_TRUNCATE)
        add_truncate(redo, entry);
    else if (entry->kind == ENTRY_EMPTY)
        add_emptying(redo, entry);
    else if (entry->kind == ENTRY_SEQUENCE)
        add_sequence(out, entry->detail);
    else if (entry->kind != ENTRY_MESSAGE)
        add_omission(out, entry);
    return true;
}

const Format FORMAT_REDO = {.name = "sql", .open = redo_open, .add = redo_add, .close = redo_close};
