#include "apply/postgres/write/conflict.h"

#include "apply/postgres/books/conflicts.h"
#include "apply/postgres/write/dml.h"
#include "apply/postgres/write/handler.h"
#include "common/base/text.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

typedef enum {
    ROW_EXISTS,
    ROW_MISSING,
    ROW_DIFFERS,
    ROW_CROSSED,
} ConflictKind;

static const struct {
    const char *name;
    const char *message;
} KINDS[] = {
    [ROW_EXISTS] = {"exists", "the target already has a row with this key"},
    [ROW_MISSING] = {"missing", "the row is missing on the target"},
    [ROW_DIFFERS] = {"differs", "the target's row differs from the source's old row"},
    [ROW_CROSSED] = {"crossed", "the target's own change has come back to a row that the source changed meanwhile"},
};

typedef struct {
    Writer *writer;
    const TargetTable *target;
    const Change *change;
    const Action *line;
    ConflictKind kind;
    RowPair by_key;   /* the change, finding its row by the key alone, with all that is known of the new row */
    char *target_row; /* JSON; NULL if it is missing */
    const char *outcome;
    Arena arena;
} Conflict;

static Statement *begin(Conflict *conflict, const RowPair *pair)
{
    statement_begin(&conflict->writer->statement, conflict->change->table, conflict->target, pair, 1);
    return &conflict->writer->statement;
}

static bool run(Conflict *conflict, bool *hit, Error *error)
{
    PGresult *result = statement_query(&conflict->writer->statement, &conflict->writer->session, error);
    const bool ran = result != NULL;
    *hit = ran && result_rows(result) > 0;
    PQclear(result);
    return ran;
}

static bool has_always_identity(const Conflict *conflict)
{
    for (size_t at = 0; at < conflict->change->table->column_count; at++) {
        if (conflict->target->columns[at].always_identity)
            return true;
    }
    return false;
}

static bool write_row(Conflict *conflict, EntryKind kind, const RowPair *pair, bool *hit, Error *error)
{
    dml_for(kind)(begin(conflict, pair));
    if (!run(conflict, hit, error))
        return false;
    if (*hit || kind != ENTRY_UPDATE || !has_always_identity(conflict))
        return true;
    dml_replace(begin(conflict, pair));
    return run(conflict, hit, error);
}

/* Finishes a SELECT of one value from the row with the change's key, and locks that row. */
static bool select_from_row(Conflict *conflict, char **value, Error *error)
{
    Statement *statement = &conflict->writer->statement;
    sql_format(&statement->sql, " FROM %s t", conflict->target->only_name);
    dml_add_where(statement);
    buffer_add_text(&statement->sql, " FOR UPDATE OF t");
    PGresult *result = statement_query(statement, &conflict->writer->session, error);
    const bool ran = result != NULL;
    *value = ran && PQntuples(result) > 0 && pg_text(result, 0, 0) ? string_copy(pg_text(result, 0, 0)) : NULL;
    PQclear(result);
    return ran;
}

/* Finishes a SELECT of a boolean in the same way. */
static bool ask_of_row(Conflict *conflict, bool *holds, Error *error)
{
    char *verdict;
    const bool asked = select_from_row(conflict, &verdict, error);
    *holds = text_equal(verdict, "t");
    free(verdict);
    return asked;
}

static void add_applied_test(const Writer *writer, Statement *statement)
{
    sql_format(&statement->sql, "(SELECT apply FROM placer.origin_time WHERE xid = t.xmin::text::int8) = %L",
               writer->settings->id.text);
}

/* Whether this apply was the last to write the target's row. */
static bool is_row_applied(Conflict *conflict, bool *is_applied, Error *error)
{
    Statement *statement = begin(conflict, &conflict->by_key);
    buffer_add_text(&statement->sql, "SELECT ");
    add_applied_test(conflict->writer, statement);
    return ask_of_row(conflict, is_applied, error);
}

static bool is_in_loop(Conflict *conflict, bool *in_loop, Error *error)
{
    Writer *writer = conflict->writer;
    const Change *change = conflict->change;
    return session_wait(&writer->session, error) &&
           loop_includes(&writer->sharing.loop, writer->session.connection, table_tree(change->table),
                         change->transaction->commit_time, in_loop, error);
}

/* For what does no harm in a mere chain. */
static bool may_be_in_loop(Conflict *conflict, bool *in_loop, Error *error)
{
    const bool asked = is_in_loop(conflict, in_loop, error);
    *in_loop |= conflict->writer->sharing.loop.source_is_target;
    return asked;
}

/* As text, like the change's own rows: to_jsonb() would run any cast that the owner of a type has made. */
static bool read_target_row(Conflict *conflict, Error *error)
{
    const Table *table = conflict->change->table;
    if (!table->has_replica_key)
        return true;
    Buffer *sql = &begin(conflict, &conflict->by_key)->sql;
    buffer_add_text(sql, "SELECT jsonb_object(ARRAY[");
    for (size_t at = 0, count = 0; at < table->column_count; at++) {
        const char *name = conflict->target->columns[at].name;
        if (name)
            sql_format(sql, "%s%L, CASE num_nulls(t.%s) WHEN 0 THEN concat(t.%s) END", count++ ? ", " : "",
                       table->columns[at].name, name, name);
    }
    buffer_add_text(sql, "])");
    return select_from_row(conflict, &conflict->target_row, error);
}

static bool refuse(const Conflict *conflict, const char *why, Error *error)
{
    error_set(error, ERROR_FAILED, NULL, "conflict: %s%s", KINDS[conflict->kind].message, why);
    return error_hint(error, "Mend the target's row, or add a `conflict` line that resolves it.");
}

static bool overwrite(Conflict *conflict, Error *error)
{
    EntryKind kind = conflict->change->kind == ENTRY_DELETE ? ENTRY_DELETE : ENTRY_UPDATE;
    if (conflict->kind == ROW_MISSING && kind == ENTRY_DELETE)
        return true;
    if (conflict->kind == ROW_MISSING) {
        if (!row_is_complete(conflict->change->table, conflict->by_key.new_row))
            return refuse(conflict, ", and the log does not repeat its large values", error);
        kind = ENTRY_INSERT;
    }
    bool hit;
    conflict->outcome = "applied";
    return write_row(conflict, kind, &conflict->by_key, &hit, error);
}

static bool find_column(const Conflict *conflict, const char *name, size_t *column, Error *error)
{
    const int index = table_column_index(conflict->change->table, name);
    if (index < 0 || !conflict->target->columns[index].name)
        return error_set(error, ERROR_FAILED, "Name the column as the target does.", "%s: there is no column \"%s\"",
                         conflict->line->location, name);
    *column = (size_t)index;
    return true;
}

/* Both sides of a two-way set-up must pick the same winner, so a tie goes to the row that is greater as text. */
static void add_tie_break(Statement *statement)
{
    if (statement->rows->new_row)
        dml_add_comparison(statement, NEW_VALUE, ">");
    else
        buffer_add_text(&statement->sql, "false");
}

static void add_order(Statement *statement, size_t column, Side side, const char *comparison)
{
    statement_add_value(statement, column, side);
    sql_format(&statement->sql, " OPERATOR(%s.%s) ", statement->target->columns[column].operators, comparison);
    dml_add_column(statement, column);
}

/* A null loses to any value. */
static bool add_column_contest(Conflict *conflict, Statement *statement, Error *error)
{
    size_t column = 0;
    if (!find_column(conflict, conflict->line->columns[0], &column, error))
        return false;
    const Side side = conflict->by_key.new_row ? NEW_VALUE : OLD_VALUE;
    const Value *value = &(side == NEW_VALUE ? conflict->by_key.new_row : conflict->by_key.old_row)[column];
    if (!value_is_known(value))
        return refuse(conflict, ", and the log lacks the value to compare", error);
    const bool greater_wins = conflict->line->resolver == RESOLVER_MAXIMUM;
    sql_format(&statement->sql, "SELECT CASE WHEN t.%s IS %s THEN %s WHEN ", conflict->target->columns[column].name,
               value_has_data(value) ? "NULL" : "NOT NULL", value_has_data(value) ? "true" : "false");
    add_order(statement, column, side, greater_wins ? ">" : "<");
    buffer_add_text(&statement->sql, " THEN true WHEN ");
    add_order(statement, column, side, greater_wins ? "<" : ">");
    buffer_add_text(&statement->sql, " THEN false ELSE ");
    add_tie_break(statement);
    buffer_add_text(&statement->sql, " END");
    return true;
}

/* A row that apply wrote dates from its commit on the source. One too old to have a time loses. */
static void add_time_contest(Conflict *conflict, Statement *statement)
{
    buffer_add_text(&statement->sql, "SELECT CASE sign(extract(epoch FROM ");
    statement_add_text(statement, timestamp_text(conflict->writer->origin_time).text);
    buffer_add_text(
        &statement->sql,
        "::timestamptz - coalesce((SELECT commit_time FROM placer.origin_time WHERE xid = t.xmin::text::int8"
        " AND noted_at >= coalesce(pg_xact_commit_timestamp(t.xmin), now()) - interval '1 day'),"
        " pg_xact_commit_timestamp(t.xmin)))) WHEN -1 THEN false WHEN 0 THEN t.xmin = "
        "pg_current_xact_id()::xid OR ");
    add_tie_break(statement);
    buffer_add_text(&statement->sql, " ELSE true END");
}

static bool hold_contest(Conflict *conflict, Error *error)
{
    if (conflict->kind == ROW_MISSING)
        return overwrite(conflict, error);
    Statement *statement = begin(conflict, &conflict->by_key);
    const Resolver resolver = conflict->line->resolver;
    if (resolver == RESOLVER_LATEST) {
        add_time_contest(conflict, statement);
    } else if (resolver == RESOLVER_OVERWRITE || resolver == RESOLVER_DISCARD) {
        buffer_add_text(&statement->sql, "SELECT ");
        add_tie_break(statement);
    } else if (!add_column_contest(conflict, statement, error)) {
        return false;
    }
    bool wins;
    return ask_of_row(conflict, &wins, error) && (!wins || overwrite(conflict, error));
}

/* In a loop a row that came from the source has been judged there, so the source's later changes to it stand. A row
 * that is missing comes back: if its delete wins, the echo of that removes it again. */
static bool follows_source(Conflict *conflict, bool *follows, Error *error)
{
    Writer *writer = conflict->writer;
    if (!session_wait(&writer->session, error) ||
        !loop_has_echoed(&writer->sharing.loop, writer->session.connection, follows, error))
        return false;
    if (*follows && conflict->kind != ROW_MISSING && !is_row_applied(conflict, follows, error))
        return false;
    return !*follows || is_in_loop(conflict, follows, error);
}

static bool pick_row(Conflict *conflict, Error *error)
{
    const Resolver resolver = conflict->line->resolver;
    if (conflict->kind == ROW_CROSSED)
        return conflict->change->kind == ENTRY_DELETE ? overwrite(conflict, error) : hold_contest(conflict, error);
    bool follows = resolver == RESOLVER_OVERWRITE;
    if (!follows && conflict->change->table->has_replica_key && !follows_source(conflict, &follows, error))
        return false;
    return follows ? overwrite(conflict, error) : resolver == RESOLVER_DISCARD || hold_contest(conflict, error);
}

static bool sum_column(Conflict *conflict, size_t column, Value *sum, Error *error)
{
    Statement *statement = begin(conflict, &conflict->by_key);
    buffer_add_text(&statement->sql, "SELECT ");
    dml_add_column(statement, column);
    buffer_add_text(&statement->sql, " + (");
    statement_add_value(statement, column, NEW_VALUE);
    if (conflict->kind == ROW_DIFFERS) {
        buffer_add_text(&statement->sql, " - ");
        statement_add_value(statement, column, OLD_VALUE);
    }
    buffer_add_char(&statement->sql, ')');
    char *text;
    if (!select_from_row(conflict, &text, error))
        return false;
    if (!text)
        return refuse(conflict, ", and a value to add is null", error);
    *sum = (Value){arena_string(&conflict->arena, text), (uint32_t)strlen(text), VALUE_TEXT};
    free(text);
    return true;
}

static bool is_additive(const Conflict *conflict, size_t column)
{
    bool found = false;
    for (size_t at = 0; at < conflict->line->column_count; at++)
        found |= text_equal(conflict->line->columns[at], conflict->change->table->columns[column].name);
    return found;
}

/* Where both sides of a loop have altered a column, each would take the other's value. The greater as text stays. */
static bool settle_column(Conflict *conflict, size_t column, Value *taken, Error *error)
{
    const Change *change = conflict->change;
    const size_t count = change->table->column_count;
    Value *rows = arena_zeroed(&conflict->arena, 2 * count, sizeof *rows);
    for (size_t at = 0; at < 2 * count; at++)
        rows[at].state = VALUE_ABSENT;
    rows[count + column] = change->new_row[column];
    for (size_t at = 0; at < count; at++) {
        if (change->table->columns[at].replica_key)
            rows[at] = conflict->by_key.old_row[at];
    }
    if (change->old_row)
        rows[column] = change->old_row[column];
    const RowPair pair = {rows, rows + count, OLD_KEY};
    Statement *statement = begin(conflict, &pair);
    buffer_add_text(&statement->sql, "SELECT ");
    dml_add_comparison(statement, NEW_VALUE, ">");
    if (change->old_row) {
        buffer_add_text(&statement->sql, " OR ");
        dml_add_comparison(statement, OLD_VALUE, "=");
    }
    bool wins;
    if (!ask_of_row(conflict, &wins, error))
        return false;
    *taken = wins ? change->new_row[column] : (Value){.state = VALUE_UNCHANGED};
    return true;
}

/* Other columns take the source's values only where the change altered them. */
static bool add_differences(Conflict *conflict, Error *error)
{
    const Change *change = conflict->change;
    if (conflict->kind == ROW_MISSING || change->kind == ENTRY_DELETE)
        return refuse(conflict, ", and there is nothing to add to", error);
    bool in_loop;
    if (!may_be_in_loop(conflict, &in_loop, error))
        return false;
    Value *row = arena_zeroed(&conflict->arena, change->table->column_count, sizeof *row);
    for (size_t at = 0; at < change->table->column_count; at++) {
        const bool altered = change->old_row && !value_equal(&change->old_row[at], &change->new_row[at]);
        row[at] = altered ? change->new_row[at] : (Value){.state = VALUE_UNCHANGED};
        if (in_loop && (altered || !change->old_row) && value_is_known(&change->new_row[at]) &&
            !change->table->columns[at].replica_key && !is_additive(conflict, at) &&
            !settle_column(conflict, at, &row[at], error))
            return false;
    }
    for (size_t at = 0; at < conflict->line->column_count; at++) {
        size_t column = 0;
        if (!find_column(conflict, conflict->line->columns[at], &column, error))
            return false;
        const bool adds = !change->old_row || value_is_known(&row[column]);
        if (adds && !sum_column(conflict, column, &row[column], error))
            return false;
    }
    bool hit;
    conflict->outcome = "added";
    return write_row(conflict, ENTRY_UPDATE, &(RowPair){conflict->by_key.old_row, row, OLD_KEY}, &hit, error);
}

static bool run_resolver(Conflict *conflict, Error *error)
{
    Session *session = &conflict->writer->session;
    conflict->outcome = "discarded";
    switch (conflict->line->resolver) {
    case RESOLVER_ADDITIVE:
        return add_differences(conflict, error);
    case RESOLVER_CALL:
        conflict->outcome = "called";
        return handler_call_on_row(session, &conflict->line->function, conflict->change, error) &&
               session_wait(session, error);
    default:
        return pick_row(conflict, error);
    }
}

static bool resolve(Conflict *conflict, ConflictKind kind, Error *error)
{
    conflict->kind = kind;
    if (!conflict->line)
        return refuse(conflict, "", error);
    Writer *writer = conflict->writer;
    writer->wrote_records = true;
    if (!run_resolver(conflict, error))
        return false;
    return (kind == ROW_CROSSED && text_equal(conflict->outcome, "discarded")) ||
           conflicts_record(&writer->session, writer->settings->id.text,
                            &(Resolution){conflict->change, KINDS[kind].name, resolver_name(conflict->line->resolver),
                                          conflict->outcome, conflict->target_row},
                            error);
}

/* A trigger or rule of the target's may drop a change whose row is there. That is no conflict. */
static bool write_or_find(Conflict *conflict, bool *hit, Error *error)
{
    const RowPair pair = row_pair_of(conflict->change);
    if (!write_row(conflict, conflict->change->kind, &pair, hit, error))
        return false;
    if (*hit || !conflict->target->reacts)
        return true;
    dml_select(begin(conflict, &pair));
    return run(conflict, hit, error);
}

static bool write_change(Conflict *conflict, Error *error)
{
    const EntryKind kind = conflict->change->kind;
    bool hit;
    if (kind == ENTRY_UPDATE || kind == ENTRY_DELETE) {
        if (!write_or_find(conflict, &hit, error))
            return false;
        return hit || (read_target_row(conflict, error) &&
                       resolve(conflict, conflict->target_row ? ROW_DIFFERS : ROW_MISSING, error));
    }
    /* An insert looks first, since a unique violation would end the transaction. */
    if ((conflict->line || conflict->target->unique_key) && !read_target_row(conflict, error))
        return false;
    return conflict->target_row ? resolve(conflict, ROW_EXISTS, error)
                                : write_row(conflict, kind, &conflict->by_key, &hit, error);
}

/* An echo of a load or of `compare --converge` is no change of the target's, and the source has no time for it. */
static bool write_echo(Conflict *conflict, Error *error)
{
    bool is_applied, is_noted = false;
    if (!is_row_applied(conflict, &is_applied, error) ||
        (is_applied && !writer_note_origin_time(conflict->writer, conflict->change->transaction, &is_noted, error)))
        return false;
    return !is_noted || (read_target_row(conflict, error) && resolve(conflict, ROW_CROSSED, error));
}

typedef bool Step(Conflict *conflict, Error *error);

static bool take_step(Step *step, Conflict conflict, const Change *change, Error *error)
{
    conflict.change = change;
    conflict.by_key = (RowPair){change_identity(change), NULL, OLD_KEY};
    if (change->new_row)
        conflict.by_key.new_row = row_complete(change->table, change->new_row, change->old_row, &conflict.arena);
    const bool done = step(&conflict, error);
    free(conflict.target_row);
    arena_free(&conflict.arena);
    return done;
}

/* An update that moves its row to another key, as a delete and an insert: each key has a contest of its own. */
static bool take_steps(Step *step, const Conflict *move, Error *error)
{
    const Conflict fresh = {.writer = move->writer, .target = move->target, .line = move->line};
    Change delete = *move->change, insert = *move->change;
    delete.kind = ENTRY_DELETE;
    delete.new_row = NULL;
    insert.kind = ENTRY_INSERT;
    insert.old_kind = OLD_NONE;
    insert.old_row = NULL;
    insert.new_row = move->by_key.new_row;
    return take_step(step, fresh, &delete, error) && take_step(step, fresh, &insert, error);
}

static bool write_moved_echo(Conflict *conflict, Error *error)
{
    return take_steps(write_echo, conflict, error);
}

static bool write_move(Conflict *conflict, Error *error)
{
    const RowPair pair = row_pair_of(conflict->change);
    const RowPair new_key = {conflict->by_key.new_row, NULL, OLD_KEY};
    bool is_there, is_taken, in_loop = false;
    dml_select(begin(conflict, &pair));
    if (!run(conflict, &is_there, error))
        return false;
    dml_select(begin(conflict, &new_key));
    if (!run(conflict, &is_taken, error) || ((!is_there || is_taken) && !may_be_in_loop(conflict, &in_loop, error)))
        return false;
    return in_loop && row_is_complete(conflict->change->table, new_key.old_row)
               ? take_steps(write_change, conflict, error)
               : write_change(conflict, error);
}

static Conflict conflict_on(Writer *writer, const TargetTable *target, const Change *change)
{
    return (Conflict){.writer = writer, .target = target, .line = target_actions(target, change->kind).resolver};
}

bool conflict_write(Writer *writer, const TargetTable *target, const Change *change, Error *error)
{
    const Conflict conflict = conflict_on(writer, target, change);
    const bool is_move = conflict.line && resolver_picks_row(conflict.line->resolver) && change_moves_key(change);
    return take_step(is_move ? write_move : write_change, conflict, change, error);
}

bool conflict_write_echo(Writer *writer, const TargetTable *target, const Change *change, Error *error)
{
    const Conflict conflict = conflict_on(writer, target, change);
    return !conflict.line || !resolver_picks_row(conflict.line->resolver) ||
           take_step(change_moves_key(change) ? write_moved_echo : write_echo, conflict, change, error);
}

static bool rule_out_row(Writer *writer, const TargetTable *target, const Table *table, const Value *row, Error *error)
{
    const RowPair pair = {row, NULL, OLD_KEY};
    statement_begin(&writer->statement, table, target, &pair, 1);
    dml_select(&writer->statement);
    buffer_add_text(&writer->statement.sql, " AND ");
    add_applied_test(writer, &writer->statement);
    return statement_send(&writer->statement, &writer->session, 0, error);
}

bool conflict_rule_out_echo(Writer *writer, const TargetTable *target, const Change *change, Error *error)
{
    return rule_out_row(writer, target, change->table, change_identity(change), error) &&
           (!change_moves_key(change) || rule_out_row(writer, target, change->table, change->new_row, error));
}
