/* --format undo: one transaction for psql that takes the changes back, newest first. It is all or nothing: no statement
 * is printed until every change is known to have an inverse. */
#include "apply/format/describe.h"
#include "apply/format/sql/script.h"
#include "apply/format/sql/stack.h"
#include "apply/format/sql/statement.h"
#include "common/base/log.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    Output *output;
    Script script;
    Buffer guards; /* they come before every statement */
    TextStack statements;
    Scn first_commit; /* of the first transaction that changed anything */
    uint32_t first_timeline;
    uint64_t changes;
    uint64_t changes_at_begin;
    uint64_t transactions;
    Value before[TABLE_MAX_COLUMNS];
    Value after[TABLE_MAX_COLUMNS];
} Undo;

static void *undo_open(Output *output)
{
    Undo *undo = memory_zeroed(1, sizeof *undo);
    undo->output = output;
    undo->statements.scratch_folder = output->scratch_folder;
    return undo;
}

static void undo_close(void *state)
{
    Undo *undo = state;
    script_free(&undo->script);
    buffer_free(&undo->guards);
    text_stack_free(&undo->statements);
    free(undo);
}

/* Turns the error's message, which says why, into the refusal. The script holds it too, as that is what gets read. */
static bool refuse(Undo *undo, const Entry *entry, Error *error)
{
    Buffer *out = &undo->output->text;
    error_prefix(error, "cannot undo xid %" PRIu32 " at %s", short_xid(entry->transaction),
                 scn_text(entry->transaction->commit_scn).text);
    buffer_add_text(out, "-- ");
    text_add_printable(out, error->message);
    buffer_format(out,
                  "\n-- To get the earlier rows, restore a base backup beside the source, with these settings:\n"
                  "--   recovery_target_lsn = '%s'\n"
                  "--   recovery_target_inclusive = off\n"
                  "--   recovery_target_timeline = '%" PRIu32 "'\n"
                  "--   recovery_target_action = 'promote'\n"
                  "--   archive_mode = off\n"
                  "\\set ON_ERROR_STOP on\n"
                  "DO 'BEGIN RAISE ''nothing was undone: see the top of this script''; END';\n",
                  scn_text(undo->first_commit).text, undo->first_timeline);
    undo->output->complete = out->size;
    error->kind = ERROR_FAILED;
    return error_hint(error,
                      "Leave that change out with --xid, --from, --to or --exclude, or restore a base backup with "
                      "recovery_target_lsn = '%s', recovery_target_inclusive = off and recovery_target_timeline = "
                      "'%" PRIu32 "'.",
                      scn_text(undo->first_commit).text, undo->first_timeline);
}

/* A value that did not change needs no old one, and a generated one follows from the others. */
static bool check_old_values(const Entry *entry, const Value *before, Error *error)
{
    const Table *table = entry->table;
    for (size_t i = 0; i < table->column_count; i++) {
        const bool unchanged = entry->new_row && entry->new_row[i].state == VALUE_UNCHANGED;
        if (!value_is_known(&before[i]) && !unchanged && !table->columns[i].generated)
            return error_set(error, ERROR_FAILED, NULL,
                             "its %s of \"%s.%s\" logged no old value of column \"%s\", as the table did not have "
                             "REPLICA IDENTITY FULL",
                             entry_kind_name(entry->kind), table->schema, table->name, table->columns[i].name);
    }
    return true;
}

static bool add_inverse(Undo *undo, const Entry *entry, Error *error)
{
    RowChange inverse = {.table = entry->table, .before = entry->new_row, .exact = true};
    if (entry->kind != ENTRY_INSERT) {
        inverse.after = row_before(entry, undo->before);
        if (!check_old_values(entry, inverse.after, error))
            return false;
    }
    if (entry->kind == ENTRY_UPDATE)
        inverse.before = row_after(entry, inverse.after, undo->after);
    undo->changes++;
    return statement_add(&undo->statements.top, &inverse, error);
}

static bool explain_no_inverse(const Entry *entry, const Table *table, Error *error)
{
    if (table)
        return error_set(error, ERROR_FAILED, NULL, "it %s table \"%s.%s\", which logs no old rows",
                         entry->kind == ENTRY_TRUNCATE ? "truncated" : "rewrote", table->schema, table->name);
    if (entry->kind == ENTRY_MARK)
        return error_set(error, ERROR_FAILED, NULL, "%s", describe_mark(entry->detail));
    Buffer what = {0};
    describe_ddl(&what, entry->detail);
    error_set(error, ERROR_FAILED, NULL, "it holds DDL (%s)", buffer_text(&what));
    buffer_free(&what);
    return false;
}

static bool add_change(Undo *undo, const Entry *entry, Error *error)
{
    const Table *table = entry->table_count > 0 ? entry->tables[0] : entry->table;
    if (table && script_leaves_out(&undo->script, table))
        return true;
    if (table && !script_check_database(&undo->script, entry->transaction, error))
        return false;
    if (!undo->first_commit) {
        undo->first_commit = entry->transaction->commit_scn;
        undo->first_timeline = entry->transaction->timeline;
    }
    const bool has_inverse = entry->table && entry->kind != ENTRY_RELOAD;
    if (!(has_inverse ? add_inverse(undo, entry, error) : explain_no_inverse(entry, table, error)))
        return refuse(undo, entry, error);
    return script_guard_table(&undo->script, &undo->guards, entry->transaction, table, error) &&
           text_stack_push(&undo->statements, error);
}

static bool undo_add(void *state, const Entry *entry, Error *error)
{
    Undo *undo = state;
    switch (entry->kind) {
    case ENTRY_BEGIN:
        undo->changes_at_begin = undo->changes;
        return true;
    case ENTRY_COMMIT:
        if (undo->changes == undo->changes_at_begin)
            return true;
        undo->transactions++;
        script_add_heading(&undo->statements.top, entry->transaction);
        return text_stack_push(&undo->statements, error);
    case ENTRY_SEQUENCE: /* as after a rollback, numbers that were handed out stay used */
    case ENTRY_MESSAGE:
        return true;
    default:
        return add_change(undo, entry, error);
    }
}

static bool undo_finish(void *state, Error *error)
{
    Undo *undo = state;
    Buffer *out = &undo->output->text;
    if (undo->changes == 0) {
        log_warning("there is nothing to undo");
        return true;
    }
    buffer_format(out, "-- Undoes %" PRIu64 " %s of %" PRIu64 " %s, newest first.\n", undo->changes,
                  undo->changes == 1 ? "change" : "changes", undo->transactions,
                  undo->transactions == 1 ? "transaction" : "transactions");
    script_add_start(out);
    buffer_add_text(out, "BEGIN ISOLATION LEVEL READ COMMITTED;\n");
    script_add_settings(out, true);
    script_add_routines(out);
    script_add_hold(out);
    buffer_add(out, undo->guards.data, undo->guards.size);
    if (!text_stack_drain(&undo->statements, undo->output, error))
        return false;
    buffer_add_char(out, '\n');
    script_add_release(out);
    script_add_end(out);
    buffer_add_text(out, "COMMIT;\n");
    return true;
}

const Format FORMAT_UNDO = {
    .name = "undo", .open = undo_open, .add = undo_add, .finish = undo_finish, .close = undo_close};
