#include "apply/ddl/tables.h"

#include "apply/ddl/columns.h"
#include "apply/ddl/options.h"
#include "apply/ddl/passive.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

enum {
    FIRST_WITH_NAMED_NOT_NULL = 180000
};

/* A table can join a parent only if it has the parent's checks, and their text may be known only to the target. */
static const char COPY_CHECKS[] =
    "SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', $2::regclass, conname, pg_get_constraintdef(oid))"
    " FROM pg_constraint WHERE conrelid = to_regclass($1) AND contype = 'c' AND NOT connoinherit"
    "   AND conname NOT IN (SELECT conname FROM pg_constraint WHERE conrelid = $2::regclass)";

bool table_is_carried(const Change *table)
{
    const bool is_missing_view = tree_kind_is(table->before, 'm') && !table->target;
    return table->after && !table->indirect && !is_missing_view && !tree_text(table->after, "extension");
}

static const json_t *partition_parent(const json_t *table)
{
    return json_array_get(json_object_get(table, "parents"), 0);
}

/* The bound reads differently after an enum's label is renamed. Attaching again is then needless, but harmless. */
static bool changes_partitioning(const Change *table)
{
    return trees_differ(partition_parent(table->before), partition_parent(table->after), "oid") ||
           change_touches(table, "partition_bound");
}

static Subject tie_subject(Carrier *carrier, const Change *table)
{
    return (Subject){table->oid, "parent",
                     carrier_sql(carrier, "the parent of %s", change_subject(carrier, table).label)};
}

void tables_detach(Migration *migration)
{
    Carrier *carrier = migration->carrier;
    for (Change *table = NULL; (table = migration_next(migration, KIND_TABLE, table));) {
        if (!change_is_alteration(table) || !table->target)
            continue;
        const char *name = carrier_name(carrier, table->before);
        if (partition_parent(table->before) && changes_partitioning(table)) {
            note_clear(carrier, tie_subject(carrier, table));
            carrier_try(carrier, carrier_sql(carrier, "ALTER TABLE %s DETACH PARTITION %s",
                                             carrier_name(carrier, partition_parent(table->before)), name));
        }
        size_t index;
        const json_t *parent;
        json_array_foreach(json_object_get(table->before, "inherits"), index, parent) {
            if (!tree_find(table->after, "inherits", "oid", tree_int(parent, "oid")))
                carrier_try(carrier,
                            carrier_sql(carrier, "ALTER TABLE %s NO INHERIT %s", name, carrier_name(carrier, parent)));
        }
    }
}

/* NULL if an expression in it is not known. */
static const char *partition_key(Migration *migration, const Change *table, Subject subject)
{
    const json_t *partitioning = json_object_get(table->after, "partition_key");
    Buffer sql = {0};
    bool is_whole = partitioning != NULL;
    size_t index;
    const json_t *key;
    json_array_foreach(json_object_get(partitioning, "keys"), index, key) {
        const char *expression = tree_text(json_object_get(key, "expression"), "sql");
        is_whole &= expression || tree_text(key, "name");
        buffer_add_text(&sql, index ? ", " : "");
        sql_format(&sql, expression ? "(%s)" : "%I", expression ? expression : tree_text_or_empty(key, "name"));
        if (tree_text(key, "collation"))
            sql_format(&sql, " COLLATE %s", tree_text(key, "collation"));
        sql_format(&sql, " %s", tree_text_or_empty(key, "operator_class"));
    }
    const char *keys = carrier_keep(migration->carrier, &sql);
    return is_whole ? carrier_sql(migration->carrier, "%I (%s)", tree_text_or_empty(partitioning, "strategy"), keys)
                    : migration_expression(migration, subject);
}

/* Without its key a partitioned table is a plain, empty one. Its partitions stand alone, and still get their rows. */
static const char *partitioning_clause(Migration *migration, const Change *table)
{
    Carrier *carrier = migration->carrier;
    if (!tree_kind_is(table->after, 'p'))
        return "";
    const Subject subject = {table->oid, "partition key",
                             carrier_sql(carrier, "the partition key of %s", change_subject(carrier, table).label)};
    const char *key = partition_key(migration, table, subject);

    return key ? carrier_sql(carrier, "PARTITION BY %s", key) : "";
}

/* Whether the table's columns begin as the parent's do on the target, so that it can be made from the parent. */
static bool starts_like(Carrier *carrier, const json_t *table, const json_t *parent)
{
    const Rows rows =
        carrier_query(carrier,
                      "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
                      " WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                      PG_PARAMETERS(carrier_name(carrier, parent)));
    const json_t *columns = json_object_get(table, "columns");
    bool alike = rows.count > 0 && (!partition_parent(table) || rows.count == json_array_size(columns));
    for (size_t row = 0; alike && row < rows.count; row++)
        alike = text_equal(rows_cell(&rows, row, 0), tree_text(json_array_get(columns, row), "name"));
    return alike;
}

static void add_columns(Migration *migration, const Change *table, bool may_generate, Buffer *sql)
{
    const bool names_not_null = PQserverVersion(migration->carrier->connection) >= FIRST_WITH_NAMED_NOT_NULL;
    const char *separator = "";
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(table->after, "columns"), index, column) {
        const bool is_own = !table->from_parent || !tree_bool(column, "inherited") || tree_bool(column, "local");
        /* Where NOT NULL is a constraint with a name, a child's own primary key brings its own. */
        if (!is_own && !(names_not_null && tree_bool(column, "primary_key")))
            continue;
        buffer_add_text(sql, separator);
        separator = ", ";
        if (is_own)
            column_add_definition(migration, table, column, may_generate, sql);
        buffer_add_text(sql, tree_bool(column, "not_null") ? " NOT NULL" : "");
        if (!is_own)
            sql_format(sql, " %I", tree_text_or_empty(column, "name"));
    }
}

static bool try_to_create(Migration *migration, const Change *table, bool may_generate)
{
    Carrier *carrier = migration->carrier;
    const json_t *tree = table->after;
    Buffer sql = {0};
    sql_format(&sql, "CREATE %s TABLE %s ", tree_bool(tree, "unlogged") ? "UNLOGGED" : "", carrier_name(carrier, tree));
    if (table->from_parent && partition_parent(tree)) {
        sql_format(&sql, "PARTITION OF %s %s", carrier_name(carrier, partition_parent(tree)),
                   tree_text_or_empty(tree, "partition_bound"));
    } else {
        buffer_add_char(&sql, '(');
        add_columns(migration, table, may_generate, &sql);
        const json_t *parents = table->from_parent ? json_object_get(tree, "inherits") : NULL;
        for (size_t index = 0; index < json_array_size(parents); index++)
            sql_format(&sql, "%s%s", index ? ", " : ") INHERITS (",
                       carrier_name(carrier, json_array_get(parents, index)));
        buffer_add_char(&sql, ')');
    }
    sql_format(&sql, " %s", partitioning_clause(migration, table));
    const json_t *columns = may_generate ? json_object_get(tree, "columns") : NULL;
    for (size_t index = 0; index < json_array_size(columns); index++)
        column_add_holding(migration, table, json_array_get(columns, index), &sql);
    return migration_try_create(migration, table, carrier_keep(carrier, &sql));
}

/* Its constraints are not in the entry, but apply needs the key to find rows. */
static void welcome_entered(Migration *migration, const Change *table)
{
    Carrier *carrier = migration->carrier;
    Buffer key = {0};
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(table->after, "columns"), index, column) {
        if (tree_bool(column, "primary_key"))
            sql_format(&key, "%s%I", key.size ? ", " : "", tree_text_or_empty(column, "name"));
    }
    const char *columns = carrier_keep(carrier, &key);
    if (*columns && !partition_parent(table->after))
        carrier_try(carrier, carrier_sql(carrier, "ALTER TABLE %s ADD PRIMARY KEY (%s)",
                                         carrier_name(carrier, table->after), columns));
    note_missing_rows(carrier, table->after, "it came under the rules after it was made, so it needs a load");
}

static bool create_table(Migration *migration, Change *table)
{
    Carrier *carrier = migration->carrier;
    const json_t *parent = partition_parent(table->after);
    parent = parent ? parent : json_array_get(json_object_get(table->after, "inherits"), 0);
    migration_provide_schema(migration, table->after);
    table->from_parent = parent && starts_like(carrier, table->after, parent);
    table->from_parent = table->from_parent && try_to_create(migration, table, true);
    if (!table->from_parent && !try_to_create(migration, table, true)) {
        if (!try_to_create(migration, table, false))
            return false;
        columns_note_plain(migration, table);
    }
    if (table->entered)
        welcome_entered(migration, table);
    return true;
}

bool table_shape(Migration *migration, Change *table)
{
    Carrier *carrier = migration->carrier;
    /* A materialized view is a table until cut-over, which needs its query. */
    if (change_is_creation(table) && tree_kind_is(table->after, 'm'))
        backlog_expect_text_or(migration->backlog, change_subject(carrier, table),
                               note_reload_remedy(carrier, table->after));
    if (table_is_carried(table))
        return change_is_creation(table) ? create_table(migration, table) : columns_shape(migration, table);
    if (change_is_creation(table)) /* The rows that the extension's script added on the source are about to arrive. */
        carrier_try(carrier, carrier_sql(carrier, "DELETE FROM ONLY %s", carrier_name(carrier, table->after)));
    return true;
}

/* A parent that the rules leave out is no loss. */
static void tie_to(Migration *migration, const Change *table, const json_t *parent, const char *sql)
{
    Carrier *carrier = migration->carrier;
    const char *parent_name = carrier_name(carrier, parent);
    const char *name = carrier_name(carrier, table->after);
    if (!carrier_value(carrier,
                       "SELECT 1 WHERE to_regclass($1) IS NOT NULL AND NOT EXISTS"
                       " (SELECT FROM pg_inherits WHERE (inhparent, inhrelid) = (to_regclass($1), to_regclass($2)))",
                       PG_PARAMETERS(parent_name, name)))
        return;
    carrier_try_each(carrier, COPY_CHECKS, PG_PARAMETERS(parent_name, name));
    if (!carrier_try_create(carrier, passive_sql(carrier, sql)))
        note_refusal(carrier, tie_subject(carrier, table), sql);
}

void tables_attach(Migration *migration)
{
    Carrier *carrier = migration->carrier;
    for (Change *table = NULL; (table = migration_next(migration, KIND_TABLE, table));) {
        if (!table_is_carried(table) || table->from_parent)
            continue;
        const char *name = carrier_name(carrier, table->after);
        const json_t *parent = partition_parent(table->after);
        if (parent && changes_partitioning(table))
            tie_to(migration, table, parent,
                   carrier_sql(carrier, "ALTER TABLE %s ATTACH PARTITION %s %s", carrier_name(carrier, parent), name,
                               tree_text_or_empty(table->after, "partition_bound")));
        size_t index;
        json_array_foreach(json_object_get(table->after, "inherits"), index, parent) {
            if (!tree_find(table->before, "inherits", "oid", tree_int(parent, "oid")))
                tie_to(migration, table, parent,
                       carrier_sql(carrier, "ALTER TABLE %s INHERIT %s", name, carrier_name(carrier, parent)));
        }
    }
}

static void carry_setting(Migration *migration, const Change *table, const char *part, const char *action)
{
    Carrier *carrier = migration->carrier;
    const Subject subject = {table->oid, part,
                             carrier_sql(carrier, "the %s of %s", part, change_subject(carrier, table).label)};
    note_clear(carrier, subject);
    migration_carry(migration, subject,
                    carrier_sql(carrier, "ALTER TABLE %s %s", carrier_name(carrier, table->after), action));
}

/* Under an index it is always set again, since the index may have been made anew. */
static void carry_identity(Migration *migration, const Change *table)
{
    const char identity = tree_text_or_empty(table->after, "identity")[0];
    const char *index = tree_text(table->after, "identity_index");
    if (tree_kind_is(table->after, 'm')) /* until cut-over, since the target may publish its tables */
        carry_setting(migration, table, "replica identity", "REPLICA IDENTITY FULL");
    else if (identity == 'i' && index)
        carry_setting(migration, table, "replica identity",
                      carrier_sql(migration->carrier, "REPLICA IDENTITY USING INDEX %I", index));
    else if (identity != 'i' && change_touches(table, "identity") && (table->before || identity != 'd'))
        carry_setting(migration, table, "replica identity",
                      identity == 'f'   ? "REPLICA IDENTITY FULL"
                      : identity == 'n' ? "REPLICA IDENTITY NOTHING"
                                        : "REPLICA IDENTITY DEFAULT");
}

static void carry_logging(Migration *migration, const Change *table)
{
    const bool unlogged = tree_bool(table->after, "unlogged");
    if (table->before)
        carry_setting(migration, table, "logging", unlogged ? "SET UNLOGGED" : "SET LOGGED");
    if (unlogged)
        note_unlogged(migration->carrier, table->after);
    else
        note_clear(migration->carrier, (Subject){table->oid, PART_ROWS, ""});
}

void tables_carry_settings(Migration *migration)
{
    for (Change *table = NULL; (table = migration_next(migration, KIND_TABLE, table));) {
        if (!table_is_carried(table))
            continue;
        carry_identity(migration, table);
        if (change_touches(table, "options"))
            carry_setting(migration, table, "storage parameters", options_action(migration->carrier, table));
        if (change_touches(table, "row_security"))
            carry_setting(migration, table, "row security",
                          tree_bool(table->after, "row_security") ? "ENABLE ROW LEVEL SECURITY"
                                                                  : "DISABLE ROW LEVEL SECURITY");
        if (change_touches(table, "unlogged"))
            carry_logging(migration, table);
    }
}
