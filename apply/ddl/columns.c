#include "apply/ddl/columns.h"

#include "apply/ddl/blockers.h"
#include "apply/ddl/tables.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

#include <inttypes.h>

enum {
    FIRST_WITH_VIRTUAL_COLUMNS = 180000
};

#define DATATYPE_MISMATCH "42804"

static Subject column_subject(Carrier *carrier, const Change *table, const json_t *column, const char *aspect)
{
    return (Subject){table->oid, arena_format(&carrier->arena, "%s %" PRId64, aspect, tree_int(column, "number")),
                     carrier_sql(carrier, "the %s of column %s.%s.%s", aspect,
                                 tree_text_or_empty(change_tree(table), "schema"),
                                 tree_text_or_empty(change_tree(table), "name"), tree_text_or_empty(column, "name"))};
}

static const json_t *earlier_column(const Change *table, const json_t *column)
{
    return tree_find(table->before, "columns", "number", tree_int(column, "number"));
}

/* only is "ONLY", or "" to reach the children too. */
static const char *alter_column(Carrier *carrier, const Change *table, const json_t *column, const char *only,
                                const char *action)
{
    return carrier_sql(carrier, "ALTER TABLE %s %s ALTER %I %s", only, carrier_name(carrier, table->after),
                       tree_text_or_empty(column, "name"), action);
}

const char *collate_clause(Migration *migration, const Change *change, const json_t *column)
{
    Carrier *carrier = migration->carrier;
    const char *collation = tree_text(column, "collation");
    if (!collation)
        return "";
    if (carrier_value(carrier, "SELECT to_regcollation($1)", PG_PARAMETERS(collation)))
        return carrier_sql(carrier, " COLLATE %s", collation);
    note_add(carrier, column_subject(carrier, change, column, "collation"),
             carrier_sql(carrier, "the target has no collation %s", collation), NULL);
    return "";
}

const char *column_type(Migration *migration, const Change *change, const json_t *column)
{
    return carrier_sql(migration->carrier, "%s%s", tree_text_or_empty(column, "type"),
                       collate_clause(migration, change, column));
}

bool column_is_retyped(const json_t *before, const json_t *after)
{
    return trees_differ(before, after, "type_oid") || trees_differ(before, after, "typmod") ||
           trees_differ(before, after, "collation_oid");
}

static const char *generating_expression(Migration *migration, const Change *table, const json_t *column)
{
    const Subject subject = column_subject(migration->carrier, table, column, "expression");
    const char *sql = tree_text(json_object_get(column, "default"), "sql");
    return sql ? sql : migration_expression(migration, subject);
}

void column_add_definition(Migration *migration, const Change *table, const json_t *column, bool may_generate,
                           Buffer *sql)
{
    sql_format(sql, "%I %s", tree_text_or_empty(column, "name"), column_type(migration, table, column));
    const char *generated = tree_text(column, "generated");
    const char *expression = generated && may_generate ? generating_expression(migration, table, column) : NULL;
    const bool is_virtual = expression && generated[0] == 'v' &&
                            PQserverVersion(migration->carrier->connection) >= FIRST_WITH_VIRTUAL_COLUMNS;
    if (expression)
        sql_format(sql, " GENERATED ALWAYS AS (%s) %s", expression, is_virtual ? "VIRTUAL" : "STORED");
}

static bool is_stored(const json_t *column)
{
    return text_equal(tree_text(column, "generated"), "s");
}

void column_add_holding(Migration *migration, const Change *table, const json_t *column, Buffer *sql)
{
    Carrier *carrier = migration->carrier;
    if (is_stored(column))
        sql_format(sql, "; SELECT placer.held_take_column(%L, %L, %L)", carrier->settings->apply,
                   carrier_name(carrier, table->after), tree_text_or_empty(column, "name"));
}

static void drop_expression(Carrier *carrier, const char *table, const json_t *column)
{
    const char *name = tree_text_or_empty(column, "name");
    carrier_try(carrier, carrier_sql(carrier, "SELECT placer.held_drop_expression(%L, %L)", table, name));
    carrier_try(carrier, carrier_sql(carrier, "ALTER TABLE %s ALTER %I DROP EXPRESSION IF EXISTS", table, name));
}

static void note_plain(Migration *migration, const Change *table, const json_t *column, const char *reason)
{
    note_add(migration->carrier, column_subject(migration->carrier, table, column, "expression"), reason, NULL);
}

void columns_note_plain(Migration *migration, const Change *table)
{
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(table->after, "columns"), index, column) {
        if (tree_text(column, "generated"))
            note_plain(migration, table, column, "the target refused it, so the column is a plain one there");
    }
}

/* Whether the target's column comes from a parent there, whose ALTER TABLE changes it. */
static bool follows_parent(Carrier *carrier, const Change *table, const json_t *column)
{
    return tree_bool(column, "inherited") &&
           carrier_value(carrier, "SELECT 1 FROM pg_attribute WHERE (attrelid, attname) = ($1, $2) AND attinhcount > 0",
                         PG_PARAMETERS(table->target, tree_text_or_empty(column, "name")));
}

static void drop_column(Migration *migration, const Change *change, const json_t *column)
{
    static const char *const ASPECTS[] = {"default", "expression", "collation", "NOT NULL"};
    Carrier *carrier = migration->carrier;
    const char *name = tree_text_or_empty(column, "name");
    const char *target = change_target_name(carrier, change);
    for (size_t index = 0; index < LENGTH_OF(ASPECTS); index++)
        migration_forget(migration, column_subject(carrier, change, column, ASPECTS[index]));
    /* Children keep the column, unless their own changes drop it. Partitions have no such choice. */
    const char *sql = change->kind == KIND_TYPE
                          ? carrier_sql(carrier, "ALTER TYPE %s DROP ATTRIBUTE IF EXISTS %I CASCADE", target, name)
                          : carrier_sql(carrier, "ALTER TABLE %s %s DROP COLUMN IF EXISTS %I",
                                        tree_kind_is(change->after, 'p') ? "" : "ONLY", target, name);
    if (!blockers_run_past(migration, change, name, sql))
        carrier_give_up(carrier, change_subject(carrier, change).label);
}

/* Generated columns go first, since they are made of others. */
static void drop_columns(Migration *migration, const Change *change, bool generated)
{
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(change->before, "columns"), index, column) {
        const json_t *later = tree_find(change->after, "columns", "number", tree_int(column, "number"));
        if ((tree_text(column, "generated") != NULL) != generated)
            continue;
        if (!later)
            drop_column(migration, change, column);
        else if (generated && !tree_text(later, "generated"))
            drop_expression(migration->carrier, change_target_name(migration->carrier, change), column);
    }
}

void columns_drop(Migration *migration)
{
    for (const Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        if ((change->kind != KIND_TABLE && change->kind != KIND_TYPE) || !change_is_alteration(change) ||
            !change->target || change->is_typed)
            continue;
        drop_columns(migration, change, true);
        drop_columns(migration, change, false);
    }
}

static bool has_rows(Carrier *carrier, const Change *table)
{
    carrier_check_code(carrier, carrier_name(carrier, table->after));
    return carrier_value(carrier, carrier_sql(carrier, "SELECT 1 FROM %s LIMIT 1", carrier_name(carrier, table->after)),
                         PG_NO_PARAMETERS);
}

/* Older rows get the value that they got on the source, and never the result of a default that is run here. */
static bool add_column(Migration *migration, const Change *table, const json_t *column, bool may_generate)
{
    Carrier *carrier = migration->carrier;
    if (tree_bool(column, "missing_undecoded") && has_rows(carrier, table)) {
        carrier->refusal =
            (Refusal){"", carrier_sql(carrier, "there is no decoder for the value that column %I has in older rows",
                                      tree_text_or_empty(column, "name"))};
        return false;
    }
    Buffer sql = {0};
    sql_format(&sql, "ALTER TABLE %s ADD ", carrier_name(carrier, table->after));
    column_add_definition(migration, table, column, may_generate, &sql);
    if (!tree_text(column, "generated"))
        sql_format(&sql, " DEFAULT %L; %s", tree_text(column, "missing"),
                   alter_column(carrier, table, column, "", "DROP DEFAULT"));
    if (may_generate)
        column_add_holding(migration, table, column, &sql);
    if (carrier_try_create(carrier, carrier_keep(carrier, &sql)))
        return true;
    if (!may_generate || !tree_text(column, "generated"))
        return false;
    const char *reason = carrier->refusal.message;
    if (!add_column(migration, table, column, false))
        return false;
    note_plain(migration, table, column, reason);
    return true;
}

/* The source rewrote the table unless the values could stay as they were. So a table that still has rows needs no more
 * than a cast, and an empty one needs none. */
static bool retype_column(Migration *migration, const Change *table, const json_t *column)
{
    Carrier *carrier = migration->carrier;
    const char *name = tree_text_or_empty(column, "name");
    const bool is_generated =
        tree_text(column, "generated") &&
        carrier_value(carrier, "SELECT 1 FROM pg_attribute WHERE (attrelid, attname) = ($1, $2) AND attgenerated <> ''",
                      PG_PARAMETERS(table->target, name));
    note_clear(carrier, column_subject(carrier, table, column, "collation"));
    const char *sql = alter_column(carrier, table, column, "",
                                   carrier_sql(carrier, "TYPE %s", column_type(migration, table, column)));
    const bool keeps_values = is_generated || has_rows(carrier, table);
    if (blockers_run_past(migration, table, name, keeps_values ? sql : carrier_sql(carrier, "%s USING NULL", sql)))
        return true;
    /* The old default does not fit, or the values need to be cast in so many words. The source's default follows. */
    if (is_generated || !carrier_refused_with(carrier, DATATYPE_MISMATCH))
        return false;
    const char *value =
        keeps_values ? carrier_sql(carrier, "%I::%s", name, tree_text_or_empty(column, "type")) : "NULL";
    return carrier_try(carrier, alter_column(carrier, table, column, "", "DROP DEFAULT")) &&
           blockers_run_past(migration, table, name, carrier_sql(carrier, "%s USING %s", sql, value));
}

static bool renames_or_retypes(const Change *table)
{
    bool found = false;
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(table->after, "columns"), index, column) {
        const json_t *earlier = earlier_column(table, column);
        found |= earlier && (trees_differ(earlier, column, "name") || column_is_retyped(earlier, column));
    }
    return found;
}

/* An expression also reads differently once a column in it is renamed or retyped, and then needs no change here. */
static void regenerate_column(Migration *migration, const Change *table, const json_t *column)
{
    Carrier *carrier = migration->carrier;
    const char *expression = generating_expression(migration, table, column);
    const char *name = carrier_name(carrier, table->after);
    carrier_check_code(carrier, name);
    if (expression &&
        carrier_try(
            carrier,
            is_stored(column)
                ? carrier_sql(carrier, "SELECT placer.held_set_expression(%L, %L, %L, %L)", carrier->settings->apply,
                              name, tree_text_or_empty(column, "name"), expression)
                : alter_column(carrier, table, column, "", carrier_sql(carrier, "SET EXPRESSION AS (%s)", expression))))
        return;
    if (renames_or_retypes(table)) {
        backlog_settle_text(migration->backlog, column_subject(carrier, table, column, "expression"));
        return;
    }
    if (expression)
        note_plain(migration, table, column, carrier->refusal.message);
    drop_expression(carrier, name, column);
}

static bool shape_column(Migration *migration, const Change *table, const json_t *column)
{
    Carrier *carrier = migration->carrier;
    const json_t *earlier = earlier_column(table, column);
    if (!earlier)
        return follows_parent(carrier, table, column) || add_column(migration, table, column, true);
    if (column_is_retyped(earlier, column))
        return follows_parent(carrier, table, column) || retype_column(migration, table, column);
    const char *generated = tree_text(column, "generated");
    if (generated && trees_differ(earlier, column, "default") && (generated[0] == 'v' || !has_rows(carrier, table)))
        regenerate_column(migration, table, column);
    return true;
}

bool columns_shape(Migration *migration, const Change *table)
{
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(table->after, "columns"), index, column) {
        if (!table->is_typed && !shape_column(migration, table, column))
            return false;
    }
    return true;
}

/* An old default that cannot be rendered is kept through a change of type, which casts it as it did on the source. */
static bool replaces_default(const json_t *earlier, const json_t *later)
{
    const json_t *expression = json_object_get(later, "default");
    if (tree_text(earlier, "generated") || !json_object_get(earlier, "default"))
        return false;
    return column_is_retyped(earlier, later) ? !expression || tree_text(expression, "sql")
                                             : trees_differ(earlier, later, "default");
}

void defaults_release(Migration *migration)
{
    Carrier *carrier = migration->carrier;
    for (Change *table = NULL; (table = migration_next(migration, KIND_TABLE, table));) {
        const json_t *columns = change_is_alteration(table) ? json_object_get(table->before, "columns") : NULL;
        for (size_t index = 0; index < json_array_size(columns); index++) {
            const json_t *column = json_array_get(columns, index);
            if (replaces_default(column, tree_find(table->after, "columns", "number", tree_int(column, "number"))))
                carrier_try(carrier,
                            carrier_sql(carrier, "ALTER TABLE ONLY %s ALTER %I DROP DEFAULT",
                                        carrier_name(carrier, table->before), tree_text_or_empty(column, "name")));
        }
    }
}

static void carry_default(Migration *migration, Subject subject, const char *alter, const json_t *expression)
{
    const char *sql = tree_text(expression, "sql");
    migration_forget(migration, subject);
    if (sql)
        migration_carry(migration, subject, carrier_sql(migration->carrier, "%s SET DEFAULT %s", alter, sql));
    else if (expression)
        backlog_expect_text(migration->backlog, subject);
}

static void carry_column_settings(Migration *migration, const Change *table, const json_t *column)
{
    Carrier *carrier = migration->carrier;
    const json_t *earlier = earlier_column(table, column);
    const json_t *expression = json_object_get(column, "default");
    const char *alter = alter_column(carrier, table, column, "ONLY", "");
    const bool has_parents = table->from_parent && tree_bool(column, "inherited") && !tree_text(expression, "sql");
    if (!tree_text(column, "generated") && !has_parents &&
        (trees_differ(earlier, column, "default") || replaces_default(earlier, column)))
        carry_default(migration, column_subject(carrier, table, column, "default"), alter, expression);
    else if (has_parents && !expression && !tree_text(column, "identity"))
        carrier_try(carrier, carrier_sql(carrier, "%s DROP DEFAULT", alter));

    const bool is_declared = change_is_creation(table) && !table->from_parent;
    if (!trees_differ(earlier, column, "not_null") || is_declared)
        return;
    const Subject subject = column_subject(carrier, table, column, "NOT NULL");
    note_clear(carrier, subject);
    migration_carry(
        migration, subject,
        alter_column(carrier, table, column, "", tree_bool(column, "not_null") ? "SET NOT NULL" : "DROP NOT NULL"));
}

void defaults_carry(Migration *migration)
{
    Carrier *carrier = migration->carrier;
    for (Change *type = NULL; (type = migration_next(migration, KIND_TYPE, type));) {
        if (!type->after || type->indirect || !change_touches(type, "default"))
            continue;
        const char *label = carrier_sql(carrier, "the default of %s", change_subject(carrier, type).label);
        const char *alter = carrier_sql(carrier, "ALTER DOMAIN %s", carrier_name(carrier, type->after));
        if (json_object_get(type->before, "default"))
            carrier_try(carrier, carrier_sql(carrier, "%s DROP DEFAULT", alter));
        carry_default(migration, (Subject){type->oid, "default", label}, alter,
                      json_object_get(type->after, "default"));
    }
    for (Change *table = NULL; (table = migration_next(migration, KIND_TABLE, table));) {
        const json_t *columns = table_is_carried(table) ? json_object_get(table->after, "columns") : NULL;
        for (size_t index = 0; index < json_array_size(columns); index++)
            carry_column_settings(migration, table, json_array_get(columns, index));
    }
}
