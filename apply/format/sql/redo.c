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
    if (!redo->has_preamble) {
        script_add_start(out);
        script_add_settings(out, false);
        script_add_routines(out);
    }
    redo->has_preamble = true;
    script_add_heading(out, transaction);
    buffer_add_text(out, "BEGIN;\n");
    script_add_hold(out);
}

static void add_commit(Redo *redo)
{
    script_add_release(&redo->output->text);
    buffer_add_text(&redo->output->text, "COMMIT;\n");
    map_clear(&redo->script.guarded);
}

static bool guard_tables(Redo *redo, const Entry *entry, Error *error)
{
    const Table *const *tables = entry->table_count > 0 ? entry->tables : &entry->table;
    const size_t count = entry_is_row(entry->kind) ? 1 : entry->table_count;
    for (size_t i = 0; i < count; i++) {
        if (!script_leaves_out(&redo->script, tables[i]) &&
            !script_guard_table(&redo->script, &redo->output->text, entry->transaction, tables[i], error))
            return false;
    }
    return true;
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
        sql_format(out, "DELETE FROM ONLY %I.%I WHERE ", entry->tables[i]->schema, entry->tables[i]->name);
        statement_add_old_row(out, entry->tables[i]);
        script_end_statement(out, start, false);
    }
}

/* Rules pass a sequence for its table's sake, so a copy that has the table may still lack it. */
static void add_sequence(Buffer *out, const json_t *detail)
{
    const size_t start = out->size;
    Buffer name = {0};
    char *value = string_format("%" PRId64, tree_int(detail, "last_value"));
    sql_add_qualified(&name, tree_text_or_empty(detail, "schema"), tree_text_or_empty(detail, "name"));
    script_add_advance(out, buffer_text(&name), value, tree_bool(detail, "is_called"));
    script_end_statement(out, start, false);
    buffer_free(&name);
    free(value);
}

static void add_ddl(Redo *redo, const Entry *entry)
{
    Buffer what = {0};
    buffer_add_text(&what, "its DDL is not in this script: ");
    describe_ddl(&what, entry->detail);
    buffer_format(&redo->output->text, "-- %s\n", buffer_text(&what));
    log_warning("transaction %s: %s", scn_text(entry->transaction->commit_scn).text, buffer_text(&what));
    buffer_free(&what);
    script_note_ddl(&redo->script, entry->detail);
}

static bool refuse_mark(const Entry *entry, Error *error)
{
    const Scn commit = entry->transaction->commit_scn;
    error_set(error, ERROR_FAILED, NULL, "cannot redo the transaction at %s: %s", scn_text(commit).text,
              describe_mark(entry->detail));
    return error_hint(error, "Mine from an older base backup, or go on without those changes with --from %s.",
                      scn_text(commit + 1).text);
}

static bool redo_add(void *state, const Entry *entry, Error *error)
{
    Redo *redo = state;
    Buffer *out = &redo->output->text;
    const bool writes = entry_is_row(entry->kind) || entry->table_count > 0 || entry->kind == ENTRY_SEQUENCE;
    if (!output_make_room(redo->output, error) ||
        (writes && !script_check_database(&redo->script, entry->transaction, error)) ||
        !guard_tables(redo, entry, error))
        return false;
    if (entry->kind == ENTRY_MARK)
        return refuse_mark(entry, error);
    if (entry_is_row(entry->kind))
        return add_row(redo, entry, error);
    if (entry->kind == ENTRY_BEGIN)
        add_begin(redo, entry->transaction);
    else if (entry->kind == ENTRY_COMMIT)
        add_commit(redo);
    else if (entry->kind == ENTRY_TRUNCATE)
        add_truncate(redo, entry);
    else if (entry->kind == ENTRY_EMPTY)
        add_emptying(redo, entry);
    else if (entry->kind == ENTRY_SEQUENCE)
        add_sequence(out, entry->detail);
    else if (entry->kind == ENTRY_DDL)
        add_ddl(redo, entry);
    return true;
}

static bool redo_finish(void *state, Error *error)
{
    (void)error;
    const Redo *redo = state;
    if (redo->has_preamble)
        script_add_end(&redo->output->text);
    return true;
}

const Format FORMAT_REDO = {
    .name = "sql", .open = redo_open, .add = redo_add, .finish = redo_finish, .close = redo_close};
