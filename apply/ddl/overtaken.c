#include "apply/ddl/overtaken.h"

#include "apply/ddl/change.h"
#include "common/base/text.h"
#include "common/pg/rows.h"

/* Gives whether the row is the table's own, and its copy's schema and name. */
static const char FIND_ROW[] =
    "SELECT source_oid <> 0, nspname, relname FROM (SELECT * FROM placer.reloaded"
    "   WHERE apply = $1 AND source_oid IN ($2, 0) ORDER BY source_oid DESC LIMIT 1) r"
    " LEFT JOIN pg_class c ON c.oid = copy LEFT JOIN pg_namespace n ON n.oid = relnamespace WHERE after_scn < $3";

/* The table that a load gave this name of the source's after the commit, and whether the load kept its copy. */
static const char FIND_HOLDER[] =
    "SELECT source_oid, EXISTS (SELECT FROM pg_class WHERE oid = copy) FROM placer.snapshot"
    " LEFT JOIN placer.reloaded USING (apply, source_oid)"
    " WHERE (apply, source_schema, source_table) = ($1, $2, $3) AND bound > $4 ORDER BY bound DESC LIMIT 1";

bool overtaken_are_due(Carrier *carrier, const Transaction *transaction)
{
    return carrier_value(carrier, "SELECT 1 FROM placer.reloaded WHERE apply = $1 AND after_scn < $2 LIMIT 1",
                         PG_PARAMETERS(carrier->settings->apply, scn_text(transaction->commit_scn).text));
}

void overtaken_note_doubt(Carrier *carrier, uint32_t oid, const json_t *table, const char *reason)
{
    const char *apply = carrier->settings->apply;
    const Subject subject = {oid, "definition",
                             carrier_sql(carrier, "the definition of table %s.%s", tree_text_or_empty(table, "schema"),
                                         tree_text_or_empty(table, "name"))};
    note_add(carrier, subject, reason,
             arena_format(&carrier->arena,
                          "If the target is right, delete this note. If not, run DROP TABLE %s CASCADE there, and "
                          "then: placer instantiate %.*s",
                          carrier_name(carrier, table), (int)strcspn(apply, "@"), apply));
}

static void copy_member(json_t *to, const json_t *from, const char *key)
{
    json_object_del(to, key);
    json_object_set(to, key, json_object_get(from, key));
}

/* The copy has the columns that the load needed. Only what else is said of them may change. */
static void keep_columns(Carrier *carrier, json_t *before, json_t *after)
{
    json_t *earlier_columns = json_array(), *later_columns = json_array();
    const char *doubt = NULL;
    size_t index;
    json_t *column;
    json_array_foreach(json_object_get(after, "columns"), index, column) {
        const json_t *found = tree_find(before, "columns", "number", tree_int(column, "number"));
        const bool is_suspect = !found || trees_differ(found, column, "collation_oid");
        if (is_suspect &&
            carrier_value(carrier, "SELECT 1 FROM pg_attribute WHERE (attrelid, attname) = (to_regclass($1), $2)",
                          PG_PARAMETERS(carrier_name(carrier, after), tree_text_or_empty(column, "name"))))
            doubt = carrier_sql(carrier,
                                "column %I was added or given a collation before a reload, which kept the earlier one",
                                tree_text_or_empty(column, "name"));
        if (!found)
            continue;
        json_t *earlier = json_deep_copy(found);
        static const char *const LOADED[] = {"name", "type_oid", "typmod", "collation_oid"};
        for (size_t at = 0; at < LENGTH_OF(LOADED); at++)
            copy_member(earlier, column, LOADED[at]);
        json_array_append_new(earlier_columns, earlier);
        json_array_append(later_columns, column);
    }
    tree_set(before, "columns", earlier_columns);
    tree_set(after, "columns", later_columns);
    if (doubt)
        overtaken_note_doubt(carrier, (uint32_t)tree_int(after, "oid"), after, doubt);
}

/* The load has added what the source had by then, so an object may be there already under its later name. */
static bool is_there(Carrier *carrier, Kind kind, const json_t *tree)
{
    static const char *const PARTS[KIND_COUNT] = {
        [KIND_CONSTRAINT] = "SELECT 1 FROM pg_constraint WHERE $1 IN (conrelid, contypid) AND conname = $2",
        [KIND_TRIGGER] = "SELECT 1 FROM pg_trigger WHERE tgrelid = $1 AND tgname = $2",
        [KIND_RULE] = "SELECT 1 FROM pg_rewrite WHERE ev_class = $1 AND rulename = $2",
        [KIND_POLICY] = "SELECT 1 FROM pg_policy WHERE polrelid = $1 AND polname = $2",
    };
    Change probe = {.kind = kind, .before = tree};
    change_locate(carrier, &probe);
    return probe.target &&
           (!PARTS[kind] ||
            carrier_value(carrier, PARTS[kind], PG_PARAMETERS(probe.target, tree_text_or_empty(tree, "name"))));
}

/* Whether the entry's own changes free the name is not looked at: a swap leaves both names there, and so no drop. */
static bool trim_object(Carrier *carrier, Kind kind, json_t *change)
{
    json_t *before = tree_side(change, "before"), *after = tree_side(change, "after");
    /* The load has seen to an enum's labels, and its rows have their later names. */
    if (kind == KIND_TYPE && before && after)
        copy_member(before, after, "labels");
    if (kind == KIND_TEXT || !after || (before && !trees_differ_in_name(before, after)) ||
        !is_there(carrier, kind, after))
        return true;
    if (before && kind != KIND_SCHEMA && kind != KIND_SEQUENCE && kind != KIND_TYPE)
        tree_set(change, "after", json_null());
    return before != NULL;
}

static void name_copy(json_t *tree, const Rows *copy, bool is_table)
{
    json_t *table = is_table ? tree : (json_t *)tree_owning_table(tree);
    if (!table)
        return;
    if (json_equal(json_object_get(tree, "schema"), json_object_get(table, "schema")))
        tree_set_text(tree, "schema", rows_cell(copy, 0, 1));
    tree_set_text(table, "schema", rows_cell(copy, 0, 1));
    tree_set_text(table, "name", rows_cell(copy, 0, 2));
}

static bool trim_for_copy(Carrier *carrier, Kind kind, json_t *change, const Rows *copy)
{
    json_t *before = tree_side(change, "before"), *after = tree_side(change, "after");
    name_copy(before, copy, kind == KIND_TABLE);
    name_copy(after, copy, kind == KIND_TABLE);
    if (kind != KIND_TABLE)
        return trim_object(carrier, kind, change);
    if (before && after)
        keep_columns(carrier, before, after);
    return before && after;
}

/* For a table that the load made anew, or did not find: its old copy may still stand under the name that it gives up.
 */
static bool trim_for_old_copy(Carrier *carrier, const Transaction *transaction, json_t *change, bool was_loaded)
{
    const json_t *before = tree_side(change, "before"), *after = tree_side(change, "after");
    if (!before || tree_bool(change, "entered") || (after && !trees_differ_in_name(before, after)))
        return false;
    const json_t *source = json_object_get(before, "source") ? json_object_get(before, "source") : before;
    const Rows holder = carrier_query(carrier, FIND_HOLDER,
                                      PG_PARAMETERS(carrier->settings->apply, tree_text(source, "schema"),
                                                    tree_text(source, "name"), scn_text(transaction->commit_scn).text));
    if (holder.count > 0 && text_equal(rows_cell(&holder, 0, 1), "t"))
        overtaken_note_doubt(carrier, 0, before, "a reload filled it while its name still belonged to another table");
    if (holder.count > 0 || !is_there(carrier, KIND_TABLE, before))
        return false;
    if (was_loaded)
        overtaken_note_doubt(carrier, 0, before,
                             "the source renamed it before a load, which made it again under its new name");
    tree_set(change, "after", json_null());
    return !was_loaded;
}

json_t *overtaken_remainder(Carrier *carrier, const Transaction *transaction, const json_t *change)
{
    const Kind kind = kind_from_name(tree_text(change, "kind"));
    const json_t *tree = tree_side(change, "after") ? tree_side(change, "after") : tree_side(change, "before");
    const json_t *table = kind == KIND_TABLE ? tree : tree_owning_table(tree);
    const Rows row =
        carrier_query(carrier, FIND_ROW,
                      PG_PARAMETERS(carrier->settings->apply, pg_number((uint64_t)tree_int(table, "oid")).text,
                                    scn_text(transaction->commit_scn).text));
    if (row.count == 0)
        return NULL;
    json_t *remainder = json_deep_copy(change);
    const bool remains = !table ? trim_object(carrier, kind, remainder)
                         : rows_cell(&row, 0, 2)
                             ? trim_for_copy(carrier, kind, remainder, &row)
                             : kind == KIND_TABLE && trim_for_old_copy(carrier, transaction, remainder,
                                                                       text_equal(rows_cell(&row, 0, 0), "t"));
    if (remains)
        return remainder;
    json_decref(remainder);
    return NULL;
}
