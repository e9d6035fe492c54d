#include "apply/ddl/migration.h"

#include "apply/ddl/columns.h"
#include "apply/ddl/constraints.h"
#include "apply/ddl/drops.h"
#include "apply/ddl/extension_tables.h"
#include "apply/ddl/loaded_schemas.h"
#include "apply/ddl/overtaken.h"
#include "apply/ddl/renames.h"
#include "apply/ddl/roles.h"
#include "apply/ddl/sequence_values.h"
#include "apply/ddl/sequences.h"
#include "apply/ddl/tables.h"
#include "apply/ddl/texts.h"
#include "apply/ddl/types.h"
#include "common/pg/rows.h"

#include <stdlib.h>

enum {
    MAX_DEPTH = 100
};

Change *migration_next(const Migration *migration, Kind kind, Change *previous)
{
    Change *change = previous ? previous + 1 : migration->changes;
    while (change < migration->changes + migration->count && change->kind != kind)
        change++;
    return change < migration->changes + migration->count && !migration->carrier->failed ? change : NULL;
}

Change *migration_find(const Migration *migration, Kind kind, const json_t *reference)
{
    return map_get(&migration->by_oid, map_key_of_pair(kind, (uint32_t)tree_int(reference, "oid")));
}

const char *migration_expression(Migration *migration, Subject subject)
{
    const json_t *text = json_object_get(json_object_get(migration->texts, pg_number(subject.oid).text), subject.part);
    const char *sql = tree_text(json_object_get(text, "expression"), "sql");
    if (!sql)
        backlog_expect_text(migration->backlog, subject);
    return sql && roles_admit(migration->carrier, json_object_get(text, "authors"), subject, sql) ? sql : NULL;
}

bool migration_carry(Migration *migration, Subject subject, const char *sql)
{
    const bool carried = carrier_try_create(migration->carrier, sql);
    if (!carried)
        note_refusal(migration->carrier, subject, sql);
    return carried;
}

bool migration_try_create(Migration *migration, const Change *change, const char *sql)
{
    if (!carrier_try(migration->carrier, sql))
        return carrier_met_duplicate(migration->carrier);
    oid_set_add(&migration->backlog->made, change->oid);
    return true;
}

bool migration_create(Migration *migration, const Change *change, const char *sql)
{
    const bool created = migration_try_create(migration, change, sql);
    if (!created)
        note_refusal(migration->carrier, change_subject(migration->carrier, change), sql);
    return created;
}

void migration_provide_schema(Migration *migration, const json_t *tree)
{
    Carrier *carrier = migration->carrier;
    const char *schema = tree_text(tree, "schema");
    if (schema && !carrier_value(carrier, "SELECT 1 FROM pg_namespace WHERE nspname = $1", PG_PARAMETERS(schema)))
        carrier_try(carrier, carrier_sql(carrier, "CREATE SCHEMA %I", schema));
}

void migration_forget(Migration *migration, Subject subject)
{
    backlog_settle_text(migration->backlog, subject);
    note_clear(migration->carrier, subject);
}

static bool is_in_first_load(const Carrier *carrier, const Entry *entry, const Change *change)
{
    const json_t *table = change->kind == KIND_TABLE ? change_tree(change) : tree_owning_table(change_tree(change));
    return carrier->settings->is_loaded(carrier->settings->context, entry->transaction,
                                        (uint32_t)tree_int(table, "oid"));
}

/* The extension's own script makes these. Its tables are still of interest, for the rows that the script adds. */
static bool belongs_to_extension(const Change *change)
{
    const json_t *tree = change_tree(change);
    return tree_text(tree_owning_table(tree), "extension") ||
           (tree_text(tree, "extension") && !(change->kind == KIND_TABLE && change_is_creation(change)));
}

/* An extension's script lets go of an object before it drops it. The target has run the whole script by then. */
static bool is_kept_by_extension(Carrier *carrier, const Change *change)
{
    return change_is_drop(change) && change->target && !change_is_part(change) &&
           carrier_value(carrier, "SELECT 1 FROM pg_depend WHERE (classid, objid, deptype) = ($1::regclass, $2, 'e')",
                         PG_PARAMETERS(change_catalog(change), change->target));
}

static void add_change(Migration *migration, const Entry *entry, const json_t *given, bool is_remainder)
{
    Change change = {
        .kind = kind_from_name(tree_text(given, "kind")),
        .before = tree_side(given, "before"),
        .after = tree_side(given, "after"),
        .indirect = tree_bool(given, "indirect"),
        .entered = tree_bool(given, "entered") && !is_remainder, /* the load has brought its rows */
        .position = migration->count,
    };
    change.oid = (uint32_t)tree_int(change_tree(&change), "oid");
    if (change.kind == KIND_COUNT)
        migration->carrier->failed =
            !error_set(migration->carrier->error, ERROR_UNSUPPORTED, "Upgrade placer on this host.",
                       "cannot carry a change of unknown kind \"%s\"", tree_text_or_empty(given, "kind"));
    if (change.kind == KIND_TABLE && change.before && !tree_text(change.before, "extension") &&
        tree_text(change.after, "extension") && !is_in_first_load(migration->carrier, entry, &change))
        added_table_note(migration->carrier, change.after);
    if (change.kind == KIND_COUNT || !change_tree(&change) || (change.kind == KIND_TEXT && !change.after) ||
        belongs_to_extension(&change))
        return;
    if (!is_remainder && is_in_first_load(migration->carrier, entry, &change)) {
        json_t *remainder =
            migration->remainders ? overtaken_remainder(migration->carrier, entry->transaction, given) : NULL;
        if (remainder && json_array_append_new(migration->remainders, remainder) == 0)
            add_change(migration, entry, remainder, true);
        return;
    }
    if (change.before && !change.entered && change.kind != KIND_TEXT)
        change_locate(migration->carrier, &change);
    if (is_kept_by_extension(migration->carrier, &change))
        return;
    if (change.kind == KIND_TABLE && change.before && change.after && !change.target &&
        !tree_kind_is(change.after, 'm')) {
        change.before = NULL;
        change.indirect = false;
        change.entered = true;
    }
    if (change.kind == KIND_TEXT)
        json_object_set_nocheck(tree_object(migration->texts, pg_number(change.oid).text),
                                tree_text_or_empty(change.after, "part"), json_object_get(given, "after"));
    migration->changes[migration->count++] = change;
}

static void index_changes(Migration *migration)
{
    map_clear(&migration->by_oid);
    for (Change *change = migration->changes; change < migration->changes + migration->count; change++)
        map_put(&migration->by_oid, map_key_of_pair(change->kind, change->oid), change);
}

static size_t depth_of(const Migration *migration, const json_t *table, size_t budget)
{
    const Change *change = migration_find(migration, KIND_TABLE, table);
    const json_t *tree = change ? change_tree(change) : table;
    size_t depth = json_array_size(json_object_get(tree, "parents"));
    size_t index;
    const json_t *parent;
    json_array_foreach(json_object_get(tree, "inherits"), index, parent) {
        const size_t below = budget > 0 ? depth_of(migration, parent, budget - 1) + 1 : 0;
        depth = below > depth ? below : depth;
    }
    return depth;
}

static int parents_first(const void *left, const void *right)
{
    const Change *first = left, *second = right;
    if (first->depth != second->depth)
        return first->depth < second->depth ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

static void order_changes(Migration *migration)
{
    index_changes(migration);
    for (Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        const json_t *tree = change_tree(change);
        if (change->kind != KIND_TEXT)
            change->depth = depth_of(migration, change->kind == KIND_TABLE ? tree : tree_owning_table(tree), MAX_DEPTH);
    }
    qsort(migration->changes, migration->count, sizeof(Change), parents_first);
    index_changes(migration);
}

/* False, leaving the refusal, if it cannot be shaped yet; nothing of it is then done. */
static bool try_to_shape(Migration *migration, Change *change)
{
    Carrier *carrier = migration->carrier;
    carrier_run(carrier, "SAVEPOINT placer_shape");
    const bool shaped = change->kind == KIND_TYPE ? type_shape(migration, change) : table_shape(migration, change);
    carrier_run(carrier, shaped ? "RELEASE placer_shape" : "ROLLBACK TO placer_shape; RELEASE placer_shape");
    return shaped;
}

static bool needs_shaping(const Change *change)
{
    return (change->kind == KIND_TYPE || change->kind == KIND_TABLE) && change->after && !change->indirect &&
           !change->is_done;
}

/* Returns how many are left. */
static size_t shape_round(Migration *migration, Kind kind)
{
    size_t left = 0;
    for (Change *change = NULL; (change = migration_next(migration, kind, change));) {
        change->is_done |= needs_shaping(change) && try_to_shape(migration, change);
        left += needs_shaping(change);
    }
    return left;
}

/* Types and tables can be made of each other in any order, so what is refused is tried again after the others. */
static void shape_types_and_tables(Migration *migration)
{
    for (size_t left = SIZE_MAX, earlier = 0; left > 0 && left != earlier;) {
        earlier = left;
        left = shape_round(migration, KIND_TYPE);
        domain_checks_try(migration);
        left += shape_round(migration, KIND_TABLE);
    }
    for (Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        if (!needs_shaping(change) || try_to_shape(migration, change))
            continue;
        const Subject subject = change_subject(migration->carrier, change);
        if (change->kind == KIND_TABLE)
            carrier_give_up(migration->carrier, subject.label);
        else
            note_refusal(migration->carrier, subject, NULL);
    }
}

/* Without its text, a stale view or function stays as it is: it is likelier to be of use than none. */
static void expect_texts(Migration *migration)
{
    for (const Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        const bool is_only_named = change->kind == KIND_VIEW || change->kind == KIND_FUNCTION ||
                                   (change_is_part(change) && change->kind != KIND_CONSTRAINT);
        if (is_only_named && change->after && change_touches(change, "fingerprint") &&
            !tree_bool(change->after, "inherited"))
            backlog_expect_text(migration->backlog, change_subject(migration->carrier, change));
    }
}

static void forget_dropped_sequences(const Migration *migration)
{
    bool any = false;
    for (Change *sequence = NULL; (sequence = migration_next(migration, KIND_SEQUENCE, sequence));)
        any |= change_is_drop(sequence);
    if (any)
        sequences_forget_dropped(migration->carrier);
}

void migration_run(Carrier *carrier, Backlog *backlog, const Entry *entry)
{
    const json_t *changes = json_object_get(entry->detail, "changes");
    Migration migration = {
        .carrier = carrier,
        .backlog = backlog,
        .changes = arena_zeroed(&carrier->arena, json_array_size(changes) + 1, sizeof(Change)),
        .remainders = overtaken_are_due(carrier, entry->transaction) ? json_array() : NULL,
        .texts = json_object(),
    };
    for (size_t index = 0; index < json_array_size(changes); index++)
        add_change(&migration, entry, json_array_get(changes, index), false);
    order_changes(&migration);
    loaded_schemas_keep(&migration, entry->transaction);

    drops_release(&migration);
    renames_apply(&migration);
    extensions_carry(&migration);
    shape_types_and_tables(&migration);
    sequences_carry(&migration);
    defaults_carry(&migration);
    indexes_carry(&migration);
    tables_attach(&migration);
    foreign_keys_carry(&migration);
    tables_carry_settings(&migration);
    expect_texts(&migration);
    texts_carry(&migration);
    drops_finish(&migration);
    forget_dropped_sequences(&migration);
    if (backlog->emptied.count == 0)
        backlog_run(backlog, carrier);

    map_free(&migration.by_oid, NULL);
    json_decref(migration.remainders);
    json_decref(migration.texts);
}
