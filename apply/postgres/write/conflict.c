#include "apply/postgres/write/conflict.h"

#include "apply/postgres/books/conflicts.h"
#include "apply/postgres/write/dml.h"
#include "apply/postgres/write/handler.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

typedef enum {
    ROW_EXISTS,
    ROW_MISSING,
    ROW_DIFFERS,
} ConflictKind;

static const struct {
    const char *name;
    const char *message;
} KINDS[] = {
    [ROW_EXISTS] = {"exists", "the target already has a row with this key"},
    [ROW_MISSING] = {"missing", "the row is missing on the target"},
    [ROW_DIFFERS] = {"differs", "the target's row differs from the source's old row"},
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
    statement_add_text(statement, timestamp_text(conflict->change->transaction->commit_time).text);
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
    if (conflict->line->resolver == RESOLVER_LATEST)
        add_time_contest(conflict, statement);
    else if (!add_column_contest(conflict, statement, error))
        return false;
    char *verdict;
    if (!select_from_row(conflict, &verdict, error))
        return false;
    const bool wins = text_equal(verdict, "t");
    free(verdict);
    return !wins || overwrite(conflict, error);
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

/* Other columns take the source's values only where the change altered them. */
static bool add_differences(Conflict *conflict, Error *error)
{
    const Change *change = conflict->change;
    if (conflict->kind == ROW_MISSING || change->kind == ENTRY_DELETE)
        return refuse(conflict, ", and there is nothing to add to", error);
    Value *row = arena_zeroed(&conflict->arena, change->table->column_count, sizeof *row);
    for (size_t at = 0; at < change->table->column_count; at++) {
        const bool altered = change->old_row && !value_equal(&change->old_row[at], &change->new_row[at]);
        row[at] = altered ? change->new_row[at] : (Value){.state = VALUE_UNCHANGED};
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
    case RESOLVER_DISCARD:
        return true;
    case RESOLVER_OVERWRITE:
        return overwrite(conflict, error);
    case RESOLVER_ADDITIVE:
        return add_differences(conflict, error);
    case RESOLVER_CALL:
        conflict->outcome = "called";
        return handler_call_on_row(session, &conflict->line->function, conflict->change, error) &&
               session_wait(session, error);
    default:
        return hold_contest(conflict, error);
    }
}

static bool resolve(Conflict *conflict, ConflictKind kind, Error *error)
{
    conflict->kind = kind;
    if (!conflict->line)
        return refuse(conflict, "", error);
    Writer *writer = conflict->writer;
    writer->wrote_records = true;
    return run_resolver(conflict, error) &&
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

bool conflict_write(Writer *writer, const TargetTable *target, const Change *change, Error *error)
{
    Conflict conflict = {.writer = writer,
                         .target = target,
                         .change = change,
                         .line = target_actions(target, change->kind).resolver,
                         .by_key = {change_identity(change), NULL, OLD_KEY}};
    if (change->new_row)
        conflict.by_key.new_row = row_complete(change->table, change->new_row, change->old_row, &conflict.arena);
    const bool written = write_change(&conflict, error);
    free(conflict.target_row);
    arena_free(&conflict.arena);
    return written;
}
