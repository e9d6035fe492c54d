#include "apply/postgres/writers/definitions.h"

#include "apply/ddl/change.h"
#include "apply/ddl/overtaken.h"
#include "apply/postgres/writers/stop.h"
#include "common/base/text.h"
#include "common/pg/rows.h"
#include "common/rules/keys.h"

#include <inttypes.h>

#define FIND_COLUMN \
    "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE (attrelid, attname) = (to_regclass($1), $2)"

/* One table's change. */
typedef struct {
    Sharing *sharing;
    Carrier *carrier;
    json_t *before; /* a copy, which may be edited */
    const json_t *after;
    const char *name;
    Writers writers;
} Alteration;

static bool is_of_kind(const json_t *change, const char *kind)
{
    return text_equal(tree_text(change, "kind"), kind);
}

static uint32_t oid_of(const json_t *tree)
{
    return (uint32_t)tree_int(tree, "oid");
}

static const json_t *same_column(const json_t *table, const json_t *column)
{
    return tree_find(table, "columns", "number", tree_int(column, "number"));
}

static bool is_retyped(const json_t *before, const json_t *after)
{
    return trees_differ(before, after, "type_oid") || trees_differ(before, after, "typmod");
}

static bool is_loaded(const Sharing *sharing, Carrier *carrier, const Entry *entry, const json_t *table)
{
    return sharing->ddl.is_loaded(sharing->ddl.context, entry->transaction, oid_of(table)) &&
           !overtaken_are_due(carrier, entry->transaction);
}

static void change_rows(Carrier *carrier, const json_t *table, const char *sql)
{
    if (!carrier_try(carrier, sql))
        carrier_give_up(carrier,
                        carrier_sql(carrier, "the change to this source's rows in %s", carrier_name(carrier, table)));
}

/* A partitioned table of the target may stand for a plain one, and a table's children have changes of their own. */
static const char *rows_of(Carrier *carrier, const json_t *table)
{
    const char *name = carrier_name(carrier, table);
    const bool is_partitioned = carrier_value(
        carrier, "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND relkind = 'p'", PG_PARAMETERS(name));
    return is_partitioned ? name : carrier_sql(carrier, "ONLY %s", name);
}

void delete_own_rows(Carrier *carrier, const json_t *table, const char *condition)
{
    change_rows(carrier, table, carrier_sql(carrier, "DELETE FROM %s WHERE %s", rows_of(carrier, table), condition));
}

static void set_own_values(Carrier *carrier, const json_t *table, const char *column, const char *value,
                           const char *condition)
{
    change_rows(carrier, table,
                carrier_sql(carrier, "UPDATE %s SET %I = %L WHERE %s AND %I::text IS DISTINCT FROM %L",
                            rows_of(carrier, table), column, value, condition, column, value));
}

static bool stop_at(const Alteration *table, const char *event, const char *first, const char *accepted)
{
    const bool in_loop = !table->writers.other;
    return stop_carrier(
        table->sharing, table->carrier,
        (Stop){table->before, event, in_loop ? IN_LOOP : table->writers.other, first, accepted, in_loop});
}

static bool is_partitioned(const json_t *table)
{
    return text_equal(tree_text(table, "kind"), "p");
}

static void spare_table(const Alteration *table)
{
    if (table->writers.own_rows)
        delete_own_rows(table->carrier, table->before, table->writers.own_rows);
    else if (!is_partitioned(table->before))
        stop_at(table, "was dropped", "Delete this source's rows from it on the target, if they should go. Then ",
                "leaves the table to the others");
}

static bool others_fill(const Alteration *table, const char *column)
{
    return carrier_value(table->carrier, FIND_COLUMN " AND ($3::text[] IS NULL OR attname = ANY ($3))",
                         PG_PARAMETERS(table->name, column, table->writers.columns));
}

/* This source's rows no longer have a value for it. */
static void spare_column(const Alteration *table, const char *column)
{
    Carrier *carrier = table->carrier;
    if (!table->writers.own_rows &&
        !stop_at(table, carrier_sql(carrier, "lost column %I", column), "",
                 "keeps the column, with its values, until the last of its writers drops it"))
        return;
    carrier_try(carrier, carrier_sql(carrier, "ALTER TABLE %s ALTER %I DROP NOT NULL", table->name, column));
    if (table->writers.own_rows)
        set_own_values(carrier, table->before, column, NULL, table->writers.own_rows);
}

/* The rows that stay are cast. The statement fails, if only by its division, unless each value can be cast back. */
static void check_cast(const Alteration *table, const char *column, const char *type)
{
    Carrier *carrier = table->carrier;
    const char *present = carrier_value(carrier, FIND_COLUMN, PG_PARAMETERS(table->name, column));
    if (present && !text_equal(present, type) &&
        !carrier_try(carrier, carrier_sql(carrier,
                                          "SELECT 1 / (NOT EXISTS (SELECT FROM %s WHERE %I::%s::%s::text"
                                          " IS DISTINCT FROM %I::text COLLATE \"C\"))::int",
                                          table->name, column, type, present, column)))
        stop_at(table, carrier_sql(carrier, "got a type for column %I that not every value on the target fits", column),
                "Mend those values, or change the column's type on the target as it should be done. Or ", "casts them");
}

static void narrow_columns(Alteration *table)
{
    Carrier *carrier = table->carrier;
    json_t *columns = json_object_get(table->before, "columns");
    for (size_t at = json_array_size(columns); at-- > 0 && !carrier->failed;) {
        const json_t *column = json_array_get(columns, at);
        const json_t *later = same_column(table->after, column);
        const char *name = tree_text_or_empty(column, "name");
        if (later && is_retyped(column, later))
            check_cast(table, name, tree_text_or_empty(later, "type"));
        if (table->writers.other && json_object_get(later, "reprinted") && others_fill(table, name))
            stop_at(
                table, carrier_sql(carrier, "had the labels or fields in column %I changed", name),
                "Let the other sources' applies catch up, and change the type there before they write it again. Then ",
                "changes them for all");
        if (!table->writers.other || (later && !trees_differ(column, later, "name")) || !others_fill(table, name))
            continue;
        if (later) {
            stop_at(table, carrier_sql(carrier, "had column %I renamed", name),
                    "Let the other sources' applies catch up, and rename it there before they write it again. Then ",
                    "renames it for all");
        } else {
            spare_column(table, name);
            json_array_remove(columns, at);
        }
    }
}

static void mark_columns(Rewrite *rewrite, const json_t *before, const json_t *after)
{
    const json_t *columns = json_object_get(after, "columns");
    for (size_t at = 0; at < json_array_size(columns); at++) {
        const json_t *column = json_array_get(columns, at);
        const json_t *earlier = same_column(before, column);
        const int64_t number = tree_int(column, "number");
        if (number < 1 || number > TABLE_MAX_COLUMNS)
            continue;
        rewrite->added[number] |= !earlier;
        rewrite->retyped[number] |= earlier && is_retyped(earlier, column);
        rewrite->has_added |= !earlier;
        rewrite->has_retyped |= rewrite->retyped[number];
    }
}

static void mark_new_keys(Sharing *sharing, const json_t *change)
{
    const uint32_t oid = key_dropped_from(change);
    Rewrite *rewrite = oid ? map_get(&sharing->rewrites, oid) : NULL;
    if (rewrite)
        rewrite->has_new_keys |= key_was_replica_key(change, rewrite->table);
}

/* Another source of the table may have been first. */
static void follow_rename(Alteration *table)
{
    Carrier *carrier = table->carrier;
    if (!carrier_value(carrier,
                       "SELECT 1 FROM placer.writer WHERE (apply, source_oid, relation) = ($1, $2, to_regclass($3))",
                       PG_PARAMETERS(carrier->settings->apply, pg_number(oid_of(table->before)).text,
                                     carrier_name(carrier, table->after))))
        return;
    tree_set_text(table->before, "schema", tree_text(table->after, "schema"));
    tree_set_text(table->before, "name", tree_text(table->after, "name"));
}

static const json_t *parent_of(const json_t *table)
{
    return json_array_get(json_object_get(table, "parents"), 0);
}

/* Another source of the partition may have been first. */
static bool is_detached(const Alteration *table)
{
    return parent_of(table->before) && oid_of(parent_of(table->before)) != oid_of(parent_of(table->after)) &&
           carrier_value(table->carrier, "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND relispartition",
                         PG_PARAMETERS(table->name));
}

/* Returns whether the change is still to be made. */
static bool narrow_table(Alteration *table, const char *dropped)
{
    if (table->after && trees_differ_in_name(table->before, table->after))
        follow_rename(table);
    table->name = carrier_name(table->carrier, table->before);
    table->writers = writers_find(table->carrier, (WritersQuestion){.table = table->before, .companions = dropped});
    Rewrite *rewrite = table->after ? map_get(&table->sharing->rewrites, oid_of(table->before)) : NULL;
    if (rewrite)
        mark_columns(rewrite, table->before, table->after);
    if (!table->writers.other && !rewrite)
        return true;
    if (!table->after) {
        spare_table(table);
        return false;
    }
    if (table->writers.other && trees_differ_in_name(table->before, table->after))
        stop_at(table, "was renamed",
                "Let the other sources' applies catch up, and rename it there before they write it again. Then ",
                "renames it for all");
    if (table->writers.other && is_detached(table))
        stop_at(table, "was detached", "Let the other sources' applies catch up. Then ", "detaches it for all");
    if (table->writers.other && tree_bool(table->before, "row_security") && !tree_bool(table->after, "row_security"))
        stop_at(table, "lost its row security", "", "turns it off for the other sources' rows too");
    /* Updates by key cannot make up for the deletes of the time when it was unlogged. */
    if (rewrite && tree_bool(table->before, "unlogged") && !tree_bool(table->after, "unlogged"))
        stop_at(table, "became logged again", "Delete this source's rows from it on the target. Then ",
                "leaves the others; \"placer compare --converge --keep-extra\" then adds what is missing");
    /* It stays logged, or a crash of the target would take the others' rows. */
    if (table->writers.other && tree_bool(table->after, "unlogged") && !tree_bool(table->before, "unlogged")) {
        tree_set_bool(table->before, "unlogged", true);
        note_unlogged(table->carrier, table->after);
    }
    narrow_columns(table);
    return true;
}

/* As an oid[]. */
static const char *list_dropped(Carrier *carrier, const json_t *changes)
{
    Buffer oids = {0};
    buffer_add_text(&oids, "{0");
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *change = json_array_get(changes, at);
        if (is_of_kind(change, "table") && !tree_side(change, "after"))
            buffer_format(&oids, ",%" PRIu32, oid_of(tree_side(change, "before")));
    }
    buffer_add_char(&oids, '}');
    return carrier_keep(carrier, &oids);
}

/* This source's objects move to the new name one by one, and a schema that others use stays. */
static bool takes_others_schema(Carrier *carrier, const json_t *change)
{
    const json_t *before = tree_side(change, "before");
    return is_of_kind(change, "schema") && before && trees_differ(before, tree_side(change, "after"), "name") &&
           writers_use_schema(carrier, tree_text(before, "name"));
}

/* An extension's new table would be emptied for the rows that the script made on the source. */
static bool refills_others_table(Sharing *sharing, Carrier *carrier, const json_t *change)
{
    const json_t *after = tree_side(change, "after");
    if (!is_of_kind(change, "table") || tree_side(change, "before") || !tree_text(after, "extension") ||
        !writers_find(carrier, (WritersQuestion){.table = after}).other)
        return false;
    map_put(&sharing->refilled, oid_of(after), sharing);
    return true;
}

/* An extension would take its tables along. */
static bool drops_extension_of_any(const json_t *change, const json_t *changes, const Map *tables)
{
    if (!is_of_kind(change, "extension") || tree_side(change, "after"))
        return false;
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *table = tree_side(json_array_get(changes, at), "before");
        if (map_get(tables, oid_of(table)) &&
            text_equal(tree_text(table, "extension"), tree_text(tree_side(change, "before"), "name")))
            return true;
    }
    return false;
}

/* A restrictive policy hides the other sources' rows too. */
static void check_dropped_policy(Sharing *sharing, Carrier *carrier, const Entry *entry, const json_t *change)
{
    const json_t *policy = tree_side(change, "before");
    if (!is_of_kind(change, "policy") || tree_side(change, "after") ||
        is_loaded(sharing, carrier, entry, json_object_get(policy, "table")))
        return;
    Alteration table = {.sharing = sharing, .carrier = carrier, .before = json_object_get(policy, "table")};
    const char *name = tree_text_or_empty(policy, "name");
    if (!carrier_value(
            carrier, "SELECT 1 FROM pg_policy WHERE (polrelid, polname) = (to_regclass($1), $2) AND NOT polpermissive",
            PG_PARAMETERS(carrier_name(carrier, table.before), name)))
        return;
    table.writers = writers_find(carrier, (WritersQuestion){.table = table.before, .companions = "{}"});
    if (table.writers.other)
        stop_at(&table, carrier_sql(carrier, "lost restrictive policy %I", name), "",
                "drops it for the other sources' rows too");
}

static bool is_part_of_any(const json_t *change, const Map *tables)
{
    const json_t *tree = tree_side(change, "before");
    const json_t *table = json_object_get(tree, "table");
    return map_get(tables, oid_of(table ? table : json_object_get(json_object_get(tree, "owner"), "table")));
}

json_t *definitions_narrow(Sharing *sharing, Carrier *carrier, const Entry *entry)
{
    const json_t *changes = json_object_get(entry->detail, "changes");
    const char *dropped = list_dropped(carrier, changes);
    json_t *kept = json_array();
    Map spared = {0};
    for (size_t at = 0; at < json_array_size(changes) && !carrier->failed; at++) {
        json_t *change = json_copy(json_array_get(changes, at));
        const json_t *before = tree_side(change, "before");
        mark_new_keys(sharing, change);
        bool stays = !takes_others_schema(carrier, change) && !refills_others_table(sharing, carrier, change);
        if (is_of_kind(change, "table") && before && !tree_bool(change, "entered") &&
            !is_loaded(sharing, carrier, entry, before)) {
            Alteration table = {sharing, carrier, json_deep_copy(before), tree_side(change, "after"), NULL, {0}};
            tree_set(change, "before", table.before);
            stays = narrow_table(&table, dropped);
            if (!stays)
                map_put(&spared, oid_of(table.before), sharing);
        }
        if (stays)
            json_array_append(kept, change);
        json_decref(change);
    }
    json_t *detail = json_copy(entry->detail);
    json_t *result = json_array();
    for (size_t at = 0; at < json_array_size(kept); at++) {
        json_t *change = json_array_get(kept, at);
        if (is_part_of_any(change, &spared) || drops_extension_of_any(change, changes, &spared))
            continue;
        check_dropped_policy(sharing, carrier, entry, change);
        json_array_append(result, change);
    }
    tree_set(detail, "changes", result);
    json_decref(kept);
    map_free(&spared, NULL);
    return detail;
}

/* Another source may have added the column first, with another value for older rows. */
static void fill_added_columns(Carrier *carrier, const json_t *before, const json_t *after)
{
    const json_t *columns = json_object_get(after, "columns");
    for (size_t at = 0; at < json_array_size(columns); at++) {
        const json_t *column = json_array_get(columns, at);
        if (same_column(before, column) || tree_text(column, "generated") || tree_bool(column, "added"))
            continue;
        const char *own_rows = writers_find(carrier, (WritersQuestion){.table = after, .companions = "{}"}).own_rows;
        if (own_rows)
            set_own_values(carrier, after, tree_text_or_empty(column, "name"), tree_text(column, "missing"), own_rows);
    }
}

void definitions_note(Sharing *sharing, Carrier *carrier, const Entry *entry)
{
    const json_t *changes = json_object_get(entry->detail, "changes");
    json_t *list = json_array();
    for (size_t at = 0; at < json_array_size(changes) && !carrier->failed; at++) {
        const json_t *change = json_array_get(changes, at);
        const json_t *before = tree_side(change, "before"), *after = tree_side(change, "after");
        if (!is_of_kind(change, "table") || is_loaded(sharing, carrier, entry, after ? after : before))
            continue;
        const Table *table = NULL;
        if (!after)
            writers_forget(carrier, oid_of(before));
        else if (table_from_tree(json_object_get(change, "after"), &table, carrier->error))
            writers_add(list, sharing->settings, table);
        else
            carrier->failed = true;
        table_release(table);
        if (before && after && !sharing->ddl.is_loaded(sharing->ddl.context, entry->transaction, oid_of(after)))
            fill_added_columns(carrier, before, after);
    }
    writers_note(carrier, list);
    json_decref(list);
}
