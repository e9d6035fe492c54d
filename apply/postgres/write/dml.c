#include "apply/postgres/write/dml.h"

#include "common/pg/sql.h"

static const Value *first_row(const Statement *statement, Side side)
{
    return side == OLD_VALUE ? statement->rows->old_row : statement->rows->new_row;
}

static bool is_given(const Statement *statement, size_t column, Side side)
{
    return statement->target->columns[column].written && value_is_known(&first_row(statement, side)[column]);
}

static void add_separator(Buffer *sql, size_t *count)
{
    if ((*count)++ > 0)
        buffer_add_text(sql, ", ");
}

bool dml_rows_alike(const Table *table, const RowPair *left, const RowPair *right)
{
    if (left->old_kind != OLD_FULL || right->old_kind != OLD_FULL)
        return left->old_kind != OLD_FULL && right->old_kind != OLD_FULL;
    for (size_t at = 0; at < table->column_count; at++) {
        if (value_is_known(&left->old_row[at]) != value_is_known(&right->old_row[at]))
            return false;
    }
    return true;
}

void dml_add_names(Buffer *sql, const Table *table, const TargetTable *target)
{
    for (size_t at = 0, count = 0; at < table->column_count; at++) {
        if (!target->columns[at].written)
            continue;
        add_separator(sql, &count);
        buffer_add_text(sql, target->columns[at].name);
    }
}

void dml_add_column(Statement *statement, size_t column)
{
    const TargetColumn *target = &statement->target->columns[column];
    sql_format(&statement->sql, target->is_domain ? "t.%s::%s" : "t.%s", target->name, target->type);
}

/* Text tells 1.0 from 1.00 and 'Oak' from 'OAK', finds nulls, and needs no equality operator. It is made of the values
 * that one side knows, or of the same columns of t. */
static void add_row_text(Statement *statement, Side side, bool of_table)
{
    Buffer *sql = &statement->sql;
    buffer_add_text(sql, "ROW(");
    for (size_t at = 0, count = 0; at < statement->table->column_count; at++) {
        if (!is_given(statement, at, side))
            continue;
        add_separator(sql, &count);
        if (of_table) {
            dml_add_column(statement, at);
        } else {
            statement_add_value(statement, at, side);
            sql_format(sql, "::%s", statement->target->columns[at].sized_type);
        }
    }
    buffer_add_text(sql, ")::text COLLATE \"C\"");
}

void dml_add_comparison(Statement *statement, Side side, const char *comparison)
{
    add_row_text(statement, side, false);
    sql_format(&statement->sql, " %s ", comparison);
    add_row_text(statement, side, true);
}

static void add_equality(Statement *statement, size_t column, Side side)
{
    dml_add_column(statement, column);
    sql_format(&statement->sql, " OPERATOR(%s.=) ", statement->target->columns[column].operators);
    statement_add_value(statement, column, side);
}

/* Without a key, plain comparisons come first: they are quick, and let the target use any index that it has. */
static void add_conditions(Statement *statement)
{
    const Table *table = statement->table;
    Buffer *sql = &statement->sql;
    for (size_t at = 0; at < table->column_count; at++) {
        const TargetColumn *column = &statement->target->columns[at];
        if (table->columns[at].replica_key) {
            add_equality(statement, at, OLD_VALUE);
            buffer_add_text(sql, " AND ");
        } else if (!table->has_replica_key && column->has_equality && column->written &&
                   value_has_data(&statement->rows->old_row[at])) {
            add_equality(statement, at, OLD_VALUE);
            sql_format(sql, "::%s AND ", column->sized_type);
        }
    }
    if (statement->rows->old_kind == OLD_FULL)
        dml_add_comparison(statement, OLD_VALUE, "=");
    else
        buffer_add_text(sql, "true");
}

/* Pairs each row of a set with a row of its own that has the same text, in one scan of the table. IS TRUE makes the
 * IN a hashed look-up and not a join. */
static void add_pairing(Statement *statement)
{
    Buffer *sql = &statement->sql;
    buffer_add_text(sql, "t.ctid = (ARRAY(WITH wanted AS (SELECT ");
    add_row_text(statement, OLD_VALUE, false);
    buffer_add_text(sql, " AS image, ");
    statement_add_ordinal(statement);
    buffer_add_text(sql, " AS number FROM v), stored AS (SELECT ");
    add_row_text(statement, OLD_VALUE, true);
    sql_format(
        sql,
        " AS image, t.ctid AS place FROM %s t), together AS (SELECT image, number, NULL::tid AS place FROM wanted"
        " UNION ALL SELECT image, NULL, place FROM stored WHERE (image IN (SELECT image FROM wanted)) IS TRUE)"
        " SELECT place FROM (SELECT unnest(array_agg(number) FILTER (WHERE place IS NULL)) AS number,"
        " unnest(array_agg(place) FILTER (WHERE number IS NULL)) AS place FROM together GROUP BY image) pairs"
        " WHERE number IS NOT NULL ORDER BY number))[",
        statement->target->only_name);
    statement_add_ordinal(statement);
    buffer_add_char(sql, ']');
}

void dml_add_where(Statement *statement)
{
    const TargetTable *target = statement->target;
    buffer_add_text(&statement->sql, " WHERE ");
    if (target->unique_key) {
        add_conditions(statement);
        return;
    }
    if (statement->row_count > 1) {
        add_pairing(statement);
        return;
    }
    /* One of the rows that match. The lock makes it the row's latest version. */
    sql_format(&statement->sql, "(t.tableoid, t.ctid) = (SELECT t.tableoid, t.ctid FROM %s t WHERE ",
               target->only_name);
    add_conditions(statement);
    buffer_add_text(&statement->sql, " LIMIT 1 FOR UPDATE)");
}

void dml_insert(Statement *statement)
{
    Buffer *sql = &statement->sql;
    sql_format(sql, "INSERT INTO %s ", statement->target->name);
    if (statement->target->written_count == 0) {
        buffer_add_text(sql, "DEFAULT VALUES");
        return;
    }
    buffer_add_char(sql, '(');
    dml_add_names(sql, statement->table, statement->target);
    buffer_add_text(sql, ") OVERRIDING SYSTEM VALUE VALUES (");
    for (size_t at = 0, count = 0; at < statement->table->column_count; at++) {
        if (!statement->target->columns[at].written)
            continue;
        add_separator(sql, &count);
        if (is_given(statement, at, NEW_VALUE))
            statement_add_value(statement, at, NEW_VALUE);
        else
            buffer_add_text(sql, "DEFAULT");
    }
    buffer_add_char(sql, ')');
}

void dml_select(Statement *statement)
{
    sql_format(&statement->sql, "SELECT FROM %s t%s", statement->target->only_name,
               statement->row_count > 1 ? ", v" : "");
    dml_add_where(statement);
}

void dml_delete(Statement *statement)
{
    sql_format(&statement->sql, "DELETE FROM %s t%s", statement->target->only_name,
               statement->row_count > 1 ? " USING v" : "");
    dml_add_where(statement);
}

/* In how many of the rows the column gets a value. A key that stays as it is gets none. */
static size_t count_assignments(const Statement *statement, size_t column)
{
    if (!statement->target->columns[column].written)
        return 0;
    const bool is_key = statement->table->columns[column].replica_key;
    size_t count = 0;
    for (const RowPair *row = statement->rows; row < statement->rows + statement->row_count; row++)
        count += value_is_known(&row->new_row[column]) &&
                 !(is_key && value_equal(&row->old_row[column], &row->new_row[column]));
    return count;
}

static void add_assignment(Statement *statement, size_t column, bool in_every_row)
{
    Buffer *sql = &statement->sql;
    sql_format(sql, "%s = ", statement->target->columns[column].name);
    if (in_every_row) {
        statement_add_value(statement, column, NEW_VALUE);
        return;
    }
    buffer_add_text(sql, "CASE WHEN ");
    statement_add_known_flags(statement, column);
    buffer_add_text(sql, " THEN ");
    statement_add_value(statement, column, NEW_VALUE);
    buffer_add_text(sql, " ELSE ");
    dml_add_column(statement, column);
    buffer_add_text(sql, " END");
}

void dml_update(Statement *statement)
{
    const TargetColumn *columns = statement->target->columns;
    Buffer *sql = &statement->sql;
    sql_format(sql, "UPDATE %s t SET ", statement->target->only_name);
    size_t assigned = 0;
    for (size_t at = 0; at < statement->table->column_count; at++) {
        const size_t rows = columns[at].always_identity ? 0 : count_assignments(statement, at);
        if (rows == 0)
            continue;
        add_separator(sql, &assigned);
        add_assignment(statement, at, rows == statement->row_count);
    }
    if (assigned == 0) { /* nothing changes, but the row must be there */
        buffer_clear(sql);
        dml_select(statement);
    } else {
        buffer_add_text(sql, statement->row_count > 1 ? " FROM v" : "");
        dml_add_where(statement);
    }
    for (size_t at = 0; at < statement->table->column_count; at++) {
        if (columns[at].always_identity && count_assignments(statement, at) > 0) {
            buffer_add_text(sql, " AND ");
            add_equality(statement, at, NEW_VALUE);
        }
    }
}

void dml_replace(Statement *statement)
{
    const TargetTable *target = statement->target;
    Buffer *sql = &statement->sql;
    buffer_add_text(sql, "WITH gone AS (");
    dml_delete(statement);
    sql_format(sql, " RETURNING t.*) INSERT INTO %s (", target->name);
    dml_add_names(sql, statement->table, target);
    for (size_t at = 0; at < target->own_count; at++)
        sql_format(sql, ", %s", target->own_columns[at]);
    buffer_add_text(sql, ") OVERRIDING SYSTEM VALUE SELECT ");
    for (size_t at = 0, count = 0; at < statement->table->column_count; at++) {
        if (!target->columns[at].written)
            continue;
        add_separator(sql, &count);
        if (is_given(statement, at, NEW_VALUE))
            statement_add_value(statement, at, NEW_VALUE);
        else
            sql_format(sql, "gone.%s", target->columns[at].name);
    }
    for (size_t at = 0; at < target->own_count; at++)
        sql_format(sql, ", gone.%s", target->own_columns[at]);
    buffer_add_text(sql, " FROM gone");
}

Dml *dml_for(EntryKind kind)
{
    return kind == ENTRY_UPDATE ? dml_update : kind == ENTRY_DELETE ? dml_delete : dml_insert;
}
