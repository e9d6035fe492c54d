#include "common/rules/moves.h"

#include "common/base/text.h"
#include "common/pg/own_objects.h"
#include "common/rules/edits.h"
#include "common/rules/subset.h"

static const json_t *table_side(const json_t *change, const char *side)
{
    const json_t *tree = json_object_get(change, side);
    return text_equal(tree_text(change, "kind"), "table") && json_is_object(tree) && !own_change_is_placers(change)
               ? tree
               : NULL;
}

static uint32_t oid_of(const json_t *tree)
{
    return (uint32_t)tree_int(tree, "oid");
}

static bool names_equal(TableName left, TableName right)
{
    return text_equal(left.name, right.name) && text_equal(left.schema, right.schema);
}

static bool includes(const RuleSet *rules, const char *database, const json_t *tree)
{
    Arena arena = {0};
    const Table table = table_outline(tree, &arena);
    const bool included = tree && rule_set_includes_table(rules, database, &table);
    arena_free(&arena);
    return included;
}

bool move_lacks_rows(const RuleSet *rules, const char *database, const json_t *change)
{
    const json_t *before = table_side(change, "before"), *after = table_side(change, "after");
    if (!before || !after || tree_bool(after, "unlogged") || !includes(rules, database, after))
        return false;
    Arena arena = {0};
    const Table earlier = table_outline(before, &arena), later = table_outline(after, &arena);
    /* The flags are from capture's rules, or a propagation's. */
    const bool lacks = tree_bool(change, "entered") || tree_bool(change, "lacks_rows") ||
                       rules_change_rows(rules, &earlier, rules, &later, database) ||
                       subset_changes_meaning(rules, database, before, after);
    arena_free(&arena);
    return lacks;
}

bool move_leaves(const RuleSet *rules, const char *database, const json_t *change)
{
    const json_t *after = table_side(change, "after");
    return after && includes(rules, database, table_side(change, "before")) &&
           (tree_bool(change, "left") || !includes(rules, database, after));
}

bool move_drops_stale_copy(const RuleSet *rules, const char *database, const json_t *change)
{
    const json_t *before = table_side(change, "before");
    const TrackedTable *left = tracked_find(rules->tracked, TRACKED_LEFT, database, oid_of(before), NULL);
    return left && !table_side(change, "after") && names_equal(left->name, tree_table_name(before));
}

static bool is_given_up(const RuleSet *rules, const Entry *entry, TableName name)
{
    size_t at;
    const json_t *change;
    json_array_foreach(json_object_get(entry->detail, "changes"), at, change) {
        const json_t *before = table_side(change, "before");
        if (before && names_equal(tree_table_name(before), name) &&
            includes(rules, entry->transaction->database, before))
            return true;
    }
    return false;
}

static bool is_included_exactly(const RuleSet *rules, const char *database, TableName name)
{
    for (size_t at = 0; at < rules->line_count; at++) {
        if (!rules->lines[at].excludes && pattern_follows(&rules->lines[at].rule.pattern, database, name))
            return true;
    }
    return false;
}

bool move_hides_name(const RuleSet *rules, const Entry *entry, const json_t *change)
{
    const char *database = entry->transaction->database;
    const json_t *before = table_side(change, "before"), *after = table_side(change, "after");
    const TableName name = tree_table_name(after);
    return before && after && !names_equal(tree_table_name(before), name) &&
           tracked_find(rules->tracked, TRACKED_NAMED, database, oid_of(after), NULL) &&
           !includes(rules, database, after) && rule_set_includes_name(rules, database, name) &&
           (is_included_exactly(rules, database, name) || is_given_up(rules, entry, name));
}

static void track(const RuleSet *rules, TrackedKind kind, const Transaction *transaction, const json_t *tree, Scn since)
{
    tracked_add(rules->tracked, (TrackedTable){.kind = kind,
                                               .database = transaction->database,
                                               .oid = oid_of(tree),
                                               .name = tree_table_name(tree),
                                               .since = since});
}

static void end(const RuleSet *rules, TrackedKind kind, const Transaction *transaction, const json_t *tree)
{
    tracked_end(rules->tracked, kind, transaction->database, oid_of(tree), transaction->commit_scn);
}

static void follow_rename(const RuleSet *rules, const Transaction *transaction, const json_t *change)
{
    const json_t *before = table_side(change, "before"), *after = table_side(change, "after");
    const Scn scn = transaction->commit_scn;
    if (before && rule_set_follows(rules, transaction->database, tree_table_name(before)))
        track(rules, TRACKED_NAMED, transaction, before, scn);
    if (before && !after)
        end(rules, TRACKED_NAMED, transaction, before);
    /* A load may meet it under a later name, before the queue has that rename. This change is judged without it. */
    if (after && rule_set_follows(rules, transaction->database, tree_table_name(after)))
        track(rules, TRACKED_NAMED, transaction, after, scn + 1);
}

static void follow_staleness(const RuleSet *rules, const Transaction *transaction, const json_t *change)
{
    const json_t *before = table_side(change, "before"), *after = table_side(change, "after");
    const bool leaves = move_leaves(rules, transaction->database, change);
    const bool is_included = !leaves && includes(rules, transaction->database, after);
    if (leaves)
        track(rules, TRACKED_LEFT, transaction, after, transaction->commit_scn);
    else if (is_included || move_drops_stale_copy(rules, transaction->database, change))
        end(rules, TRACKED_LEFT, transaction, before);

    if (!is_included || !tree_bool(after, "unlogged"))
        end(rules, TRACKED_UNLOGGED, transaction, before);
    else if (before && !tree_bool(before, "unlogged"))
        track(rules, TRACKED_UNLOGGED, transaction, after, transaction->commit_scn);
}

void moves_track(const RuleSet *rules, const Entry *entry)
{
    const Transaction *transaction = entry->transaction;
    if (transaction->commit_scn < rules->tracked->ignores_before)
        return;
    const json_t *changes = json_object_get(entry->detail, "changes"), *change;
    size_t at;
    /* A partition may be listed before its parent. */
    json_array_foreach(changes, at, change)
        follow_rename(rules, transaction, change);
    json_array_foreach(changes, at, change)
        follow_staleness(rules, transaction, change);
}
