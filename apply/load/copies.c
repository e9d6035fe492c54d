#include "apply/load/copies.h"

#include "apply/ddl/notes.h"
#include "apply/load/journal.h"
#include "common/base/log.h"
#include "common/pg/rows.h"
#include "common/rules/upstream.h"

#include <stdlib.h>

static bool names_equal(TableName left, TableName right)
{
    return text_equal(left.name, right.name) && text_equal(left.schema, right.schema);
}

static TableName name_of(const Table *table)
{
    return (TableName){table->schema, table->name};
}

bool copies_find(const Load *load, const PendingTable *table)
{
    return table->copy.name && load_find_on_target(load, table->copy);
}

bool copies_is_own(const Load *load, const LoadTable *table)
{
    const Table *source = table->plan->queued;
    const TableName name = name_of(table->plan->target);
    const RuleSet *loaded = load->earlier.loaded;
    const char *database = load->settings->database;
    if (journal_has(load, JOURNAL_STALE, source->oid))
        return true;
    if (upstream_effect_on(load->settings->rules, database, table->plan->source).is_new)
        return false;
    if (names_equal(table->pending->copy, name))
        return true;
    /* It may have been excluded for a while. */
    if (loaded && rule_set_includes_table(loaded, database, source))
        return names_equal(rule_set_target_name(loaded, database, name_of(source)), name);
    return names_equal(name_of(source), name) && snapshots_find_name(load->snapshots, name) == source->oid;
}

static Writers writers_of(Load *load, uint32_t oid, TableName copy)
{
    json_t *table = json_object();
    tree_set_int(table, "oid", oid);
    tree_set_text(table, "schema", copy.schema);
    tree_set_text(table, "name", copy.name);
    const Writers writers = writers_find(&load->target, (WritersQuestion){.table = table});
    json_decref(table);
    return writers;
}

static bool holds_other_rows(Load *load, const PendingTable *table, TableName copy)
{
    const LoadTable *own = map_get(&load->tables_by_oid, table->oid);
    return table->keeps_deleted || (own && own->shared) || journal_has(load, JOURNAL_APPENDED, table->oid) ||
           writers_of(load, table->oid, copy).other;
}

static bool holds_rows(Carrier *target, const char *table)
{
    return carrier_value(target, carrier_sql(target, "SELECT 1 FROM ONLY %s LIMIT 1", table), PG_NO_PARAMETERS);
}

static bool has_rows(Carrier *target, const LoadTable *table)
{
    carrier_check_table(target, table->plan->target, CODE_FOR_READING);
    return holds_rows(target, table->name);
}

bool copies_spare_others(Load *load, LoadTable *table, Error *error)
{
    const char *name = load->settings->name;
    Loop *loop = table->plan->source->kind == 'm' ? NULL : &load->loop;
    const Writers writers = writers_find(
        &load->target, (WritersQuestion){.table = table_tree(table->plan->target), .loop = loop, .time = clock_now()});
    if (!writers.other && !writers.in_loop)
        return !load->target.failed;
    table->treatment = TREATMENT_RELOAD;
    if (writers.in_loop) {
        error_set(error, ERROR_FAILED, NULL,
                  "cannot reload %s: the target's own changes to it go to the source, and so would the reload",
                  table->name);
        return error_hint(error,
                          "\"placer compare %s --converge\" mends it in place. Or pause the target's writes, let them "
                          "reach the source, and \"placer remove\" the apply that brings them; after the reload, start "
                          "that again with --no-copy.",
                          name);
    }
    table->own_rows = writers.own_rows;
    if (writers.own_rows || table->existing->kind != 'r' || !has_rows(&load->target, table))
        return !load->target.failed;
    error_set(error, ERROR_FAILED, NULL, "cannot reload %s: %s, and nothing tells their rows apart", table->name,
              writers.other);
    return error_hint(
        error, "Delete this source's rows from it on the target, and add --append. %s",
        carrier_sql(&load->target,
                    "If that apply's home is gone, run there instead: DELETE FROM placer.apply WHERE apply = %L;",
                    writers.apply));
}

static bool refuse_to_empty(const char *table, const Writers *writers, Error *error)
{
    return error_set(error, ERROR_FAILED, "Delete this source's rows from it on the target, if any, and add --append.",
                     "cannot take the interrupted load's rows out of %s: %s, and nothing tells their rows apart", table,
                     writers->other);
}

bool copies_fill_beside_others(Load *load, LoadTable *table, Error *error)
{
    if (load->settings->history || !table->existing || table->existing->kind != 'r' ||
        journal_has(load, JOURNAL_ROWS, table->plan->source->oid))
        return true;
    const Writers writers = writers_of(load, table->plan->source->oid, name_of(table->existing));
    table->keeps_rows = writers.other != NULL;
    table->own_rows = writers.own_rows;
    /* Some pieces of a table that the load made may have been committed. */
    const bool is_unclear = writers.other && !writers.own_rows && table_is_made(table) && !load->request->append;
    return is_unclear && has_rows(&load->target, table) ? refuse_to_empty(table->name, &writers, error)
                                                        : !load->target.failed;
}

/* The tables that the load made or filled. One that it had no time to list goes by the name that it would get now. */
static const char LIST_UNDONE[] =
    "SELECT number, bool_or(kind = 'table'), nspname, relname FROM (SELECT apply, split_part(step, ' ', 1) AS kind,"
    "  split_part(step, ' ', 2)::oid AS number FROM placer.load_step"
    "  WHERE apply = $1 AND (step LIKE 'table %' OR step LIKE 'rows %' AND undo IS NOT NULL)) s"
    " LEFT JOIN placer.writer w ON (w.apply, source_oid) = (s.apply, number) LEFT JOIN pg_class c ON c.oid = relation"
    " LEFT JOIN pg_namespace n ON n.oid = relnamespace GROUP BY 1, 3, 4";

static bool spare_from_undo(Load *load, uint32_t oid, TableName copy, bool is_made, Error *error)
{
    Carrier *target = &load->target;
    const Writers writers = writers_of(load, oid, copy);
    if (!writers.other)
        return !target->failed;
    const char *name = carrier_sql(target, "%I.%I", copy.schema, copy.name);
    carrier_check_table(target, &(Table){.schema = copy.schema, .name = copy.name}, CODE_FOR_READING);
    if (!is_made) {
        if (!writers.own_rows && !load->request->append && holds_rows(target, name))
            return refuse_to_empty(name, &writers, error);
        journal_set_undo(load, JOURNAL_ROWS, oid,
                         writers.own_rows ? carrier_sql(target, "DELETE FROM ONLY %s WHERE %s", name, writers.own_rows)
                                          : NULL);
        return !target->failed;
    }
    if (holds_rows(target, name))
        return error_set(error, ERROR_FAILED,
                         "Pause that apply, empty the table on the target, and run the command again. Then load that "
                         "apply's rows with \"placer instantiate --reload --append --table\", and resume it.",
                         "the interrupted load must start over and drop %s, but %s", name, writers.other);
    /* The table that takes its place is theirs too, which they note at their next start. */
    carrier_query(target,
                  "UPDATE placer.apply SET is_listed = false"
                  " WHERE apply IN (SELECT apply FROM placer.writer WHERE relation = $1::regclass)",
                  PG_PARAMETERS(name));
    return !target->failed;
}

bool copies_undo_load(Load *load, Error *error)
{
    Carrier *target = &load->target;
    const char *apply = load->settings->id.text;
    const bool has_others =
        json_object_size(load->journal) > 0 &&
        carrier_value(target, "SELECT 1 FROM placer.apply WHERE apply <> $1 LIMIT 1", PG_PARAMETERS(apply));
    const Rows tables = has_others ? carrier_query(target, LIST_UNDONE, PG_PARAMETERS(apply)) : (Rows){0};
    for (size_t row = 0; row < tables.count; row++) {
        const uint32_t oid = (uint32_t)strtoul(rows_cell(&tables, row, 0), NULL, 10);
        const LoadTable *present = map_get(&load->tables_by_oid, oid);
        TableName copy = {rows_cell(&tables, row, 2), rows_cell(&tables, row, 3)};
        if (!copy.name && present)
            copy = name_of(present->plan->target);
        if (copy.name && !spare_from_undo(load, oid, copy, text_equal(rows_cell(&tables, row, 1), "t"), error))
            return false;
    }
    journal_undo(load, has_others);
    return !target->failed;
}

bool copies_check_discard(Load *load, const PendingTable *table, TableName copy, Error *error)
{
    if (load->request->reload || journal_has(load, JOURNAL_STALE, table->oid) || !holds_other_rows(load, table, copy))
        return !load->target.failed;
    error_set(error, ERROR_FAILED, NULL,
              "table \"%s\".\"%s\" on the target must be loaded again, but may hold rows that the source does not",
              copy.schema, copy.name);
    return error_hint(error,
                      "To discard them, add --reload and name the table with --table. \"placer accept %s\" goes on "
                      "with it as it is.",
                      load->settings->name);
}

/* What hides rows of a table, or hides other tables' rows by way of it. */
static const char LIST_GUARDS[] =
    "SELECT 'row security' FROM pg_class WHERE oid = $1::regclass AND relrowsecurity"
    " UNION SELECT format('policy %I', polname) FROM pg_policy p WHERE NOT polpermissive AND EXISTS (SELECT FROM "
    "pg_depend"
    "   WHERE (classid, objid, refclassid, refobjid) = (p.tableoid, p.oid, 'pg_class'::regclass, $1::regclass))";

bool copies_check_stays_closed(Load *load, const Table *copy, Error *error)
{
    const char *name = carrier_name(&load->target, table_tree(copy));
    const Rows guards = carrier_query(&load->target, LIST_GUARDS, PG_PARAMETERS(name));
    const LoadTable *heir = load->tables;
    while (guards.count > 0 && heir < load->tables + load->table_count && !text_equal(heir->name, name))
        heir++;
    if (guards.count == 0 || heir == load->tables + load->table_count)
        return !load->target.failed;
    Carrier source = {.connection = load->snapshot.connection, .error = error};
    const Rows kept = carrier_query(&source, LIST_GUARDS, PG_PARAMETERS(pg_number(heir->plan->source->oid).text));
    const char *lost = NULL;
    for (size_t row = 0, at; row < guards.count; row++) {
        for (at = 0; at < kept.count && !text_equal(rows_cell(&kept, at, 0), rows_cell(&guards, row, 0));)
            at++;
        lost = at == kept.count ? rows_cell(&guards, row, 0) : lost;
    }
    return carrier_free(&source) &&
           (!lost ||
            error_set(error, ERROR_FAILED,
                      "Drop the table there yourself, keep its readers out, run the command again, and put "
                      "that back.",
                      "table %s must be made again, and would lose the %s that only the target has", name, lost));
}

typedef struct {
    Load *load;
    Map owners; /* PendingTable, by the hash of its copy's name */
    Map shared; /* the same keys, for a copy that several tables have */
} Copies;

static bool list_old(Copies *copies, PendingTable *table, Error *error);

/* Partitions and children would go with their parent. */
static bool list_children(Copies *copies, const Table *parent, Error *error)
{
    Carrier *target = &copies->load->target;
    const Rows rows = carrier_query(target,
                                    "SELECT nspname, relname FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid"
                                    " JOIN pg_namespace n ON n.oid = relnamespace WHERE inhparent = to_regclass($1)",
                                    PG_PARAMETERS(carrier_name(target, table_tree(parent))));
    for (size_t row = 0; row < rows.count; row++) {
        const TableName name = {rows_cell(&rows, row, 0), rows_cell(&rows, row, 1)};
        PendingTable *child = map_get(&copies->owners, table_name_hash(name));
        if (!child)
            return error_set(error, ERROR_FAILED, "Detach it there, and run the command again.",
                             "the target's own table \"%s\".\"%s\" would be dropped with \"%s\".\"%s\"", name.schema,
                             name.name, parent->schema, parent->name);
        child->is_stale = true;
        pending_choose(&copies->load->pending, child);
        if (!list_old(copies, child, error))
            return false;
    }
    return !target->failed;
}

static bool list_old(Copies *copies, PendingTable *table, Error *error)
{
    Load *load = copies->load;
    const uint64_t key = table_name_hash(table->copy);
    const Table *copy = load_find_on_target(load, table->copy);
    if (copy && writers_of(load, table->oid, table->copy).other) {
        log_info("\"%s\".\"%s\" stays on the target, since another apply writes it", copy->schema, copy->name);
        return true;
    }
    if (!copy || map_get(&copies->shared, key) || map_put(&load->old_copies, key, (void *)copy))
        return true;
    return copies_check_discard(load, table, table->copy, error) && copies_check_stays_closed(load, copy, error) &&
           list_children(copies, copy, error);
}

static bool list_all_old(Copies *copies, Error *error)
{
    const Load *load = copies->load;
    for (size_t at = 0; at < load->pending.count; at++) {
        PendingTable *table = load->pending.tables[at];
        const LoadTable *present = map_get(&load->tables_by_oid, table->oid);
        const bool stays = present && names_equal(table->copy, name_of(present->plan->target));
        if (table->is_chosen && table->copy.name && !stays && !list_old(copies, table, error))
            return false;
    }
    return true;
}

bool copies_list_old(Load *load, Error *error)
{
    Copies copies = {.load = load};
    for (size_t at = 0; at < load->pending.count; at++) {
        PendingTable *table = load->pending.tables[at];
        if (table->copy.name && map_put(&copies.owners, table_name_hash(table->copy), table) && !table->is_chosen)
            map_put(&copies.shared, table_name_hash(table->copy), table);
    }
    bool listed = true;
    for (size_t count = SIZE_MAX; listed && !load->settings->history && count != load->old_copies.count;) {
        count = load->old_copies.count;
        listed = list_all_old(&copies, error);
    }
    for (LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        if (map_get(&load->old_copies, table_name_hash(name_of(table->plan->target))))
            table->existing = NULL;
    }
    map_free(&copies.owners, NULL);
    map_free(&copies.shared, NULL);
    return listed;
}

static bool pass_over_changes(Load *load, const PendingTable *table, Error *error)
{
    const LoadTable *present = map_get(&load->tables_by_oid, table->oid);
    /* A load that carries on may have its rows already, from an earlier snapshot. */
    if (journal_has(load, JOURNAL_ROWS, table->oid))
        return true;
    if (present) {
        carrier_run(&load->target, journal_entry(&load->target, JOURNAL_STALE, table->oid, NULL));
        return !load->target.failed && load_record_snapshot(load, present, load->target.connection, error);
    }
    note_clear(&load->target, (Subject){table->oid, NULL, ""});
    const char *xids = load->settings->history ? NULL : load->snapshot.xids;
    return !load->target.failed &&
           snapshots_record(load->target.connection, load->settings->id.text, table->oid, NULL, xids,
                            source_snapshot_position(&load->snapshot, xids ? load->snapshot.bound : table->gap + 1),
                            error);
}

bool copies_drop_old(Load *load, Error *error)
{
    Carrier *target = &load->target;
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&load->old_copies, &at));) {
        const Table *copy = slot->value;
        const char *name = carrier_name(target, table_tree(copy));
        log_info("dropping %s, since the source's table no longer has that name", name);
        carrier_run(target, carrier_sql(target, "DROP %s IF EXISTS %s CASCADE",
                                        copy->kind == 'm' ? "MATERIALIZED VIEW" : "TABLE", name));
    }
    for (size_t at = 0; at < load->pending.count; at++) {
        const PendingTable *table = load->pending.tables[at];
        const bool loses_copy = table->copy.name && map_get(&load->old_copies, table_name_hash(table->copy));
        if (table->is_chosen && (table->is_stale || loses_copy) && !pass_over_changes(load, table, error))
            return false;
        if (table->is_chosen && (loses_copy || !table->copy.name))
            tracked_end(rule_set_tracked(load->settings->rules), TRACKED_LEFT, load->settings->database, table->oid, 0);
    }
    return !target->failed;
}
