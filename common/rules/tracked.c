#include "common/rules/tracked.h"

#include "common/base/text.h"

#include <stdlib.h>

static const char *const KIND_NAMES[TRACKED_KIND_COUNT] = {
    [TRACKED_NAMED] = "named", [TRACKED_LEFT] = "left", [TRACKED_UNLOGGED] = "unlogged"};

void tracked_free(Tracked *tracked)
{
    free(tracked->tables);
    map_free(&tracked->by_oid, NULL);
    arena_free(&tracked->arena);
    *tracked = (Tracked){0};
}

void tracked_move_to(Tracked *tracked, Scn commit_scn)
{
    tracked->reading += commit_scn != tracked->commit_scn;
    tracked->commit_scn = commit_scn;
}

static bool is_of(const TrackedTable *table, TrackedKind kind, const char *database)
{
    return table->kind == kind && (!database || text_equal(table->database, database));
}

/* A name once had is had for good, so only the earliest time counts. The other kinds may come again. */
static bool is_same(const TrackedTable *known, const TrackedTable *table)
{
    return is_of(known, table->kind, table->database) && text_equal(known->name.schema, table->name.schema) &&
           text_equal(known->name.name, table->name.name) &&
           (known->since == table->since || (table->kind == TRACKED_NAMED && !known->until));
}

static TrackedTable *append(Tracked *tracked, const TrackedTable *table)
{
    TrackedTable *copy = arena_alloc(&tracked->arena, sizeof *copy);
    *copy = (TrackedTable){
        .kind = table->kind,
        .database = arena_string(&tracked->arena, table->database),
        .oid = table->oid,
        .name = {arena_string(&tracked->arena, table->name.schema), arena_string(&tracked->arena, table->name.name)},
        .since = table->since,
    };
    copy->next_of_oid = map_put(&tracked->by_oid, table->oid, copy);
    tracked->tables = memory_grow(tracked->tables, &tracked->capacity, tracked->count + 1, sizeof(TrackedTable *));
    tracked->tables[tracked->count++] = copy;
    tracked->changed = true;
    return copy;
}

void tracked_add(Tracked *tracked, TrackedTable table)
{
    TrackedTable *known = map_get(&tracked->by_oid, table.oid);
    while (known && !is_same(known, &table))
        known = known->next_of_oid;
    if (!known)
        known = append(tracked, &table);
    tracked->changed |= table.since < known->since || (table.until && !known->until);
    known->since = scn_min(known->since, table.since);
    known->until = known->until ? known->until : table.until;
    if (table.since == tracked->commit_scn)
        known->reading = tracked->reading;
}

void tracked_add_all(Tracked *tracked, const Tracked *others)
{
    for (size_t at = 0; at < others->count; at++)
        tracked_add(tracked, *others->tables[at]);
}

static bool has_begun(const Tracked *tracked, const TrackedTable *table)
{
    return !tracked->commit_scn || table->since < tracked->commit_scn ||
           (table->since == tracked->commit_scn && table->reading == tracked->reading);
}

void tracked_end(Tracked *tracked, TrackedKind kind, const char *database, uint32_t oid, Scn until)
{
    for (TrackedTable *table = map_get(&tracked->by_oid, oid); table; table = table->next_of_oid) {
        if (is_of(table, kind, database) && !table->until && has_begun(tracked, table)) {
            table->until = scn_max(until, table->since);
            tracked->changed = true;
        }
    }
}

const TrackedTable *tracked_find(const Tracked *tracked, TrackedKind kind, const char *database, uint32_t oid,
                                 const TrackedTable *previous)
{
    const TrackedTable *table = previous ? previous->next_of_oid : map_get(&tracked->by_oid, oid);
    for (; table; table = table->next_of_oid) {
        const bool has_ended = table->until && (!tracked->commit_scn || table->until < tracked->commit_scn);
        if (is_of(table, kind, database) && has_begun(tracked, table) && !has_ended)
            return table;
    }
    return NULL;
}

json_t *tracked_to_tree(const Tracked *tracked, Scn oldest)
{
    json_t *tree = json_array();
    for (size_t at = 0; at < tracked->count; at++) {
        const TrackedTable *table = tracked->tables[at];
        if (table->until && table->until <= oldest)
            continue;
        json_t *item = json_object();
        tree_set_text(item, "kind", KIND_NAMES[table->kind]);
        tree_set_text(item, "database", table->database);
        tree_set_int(item, "oid", table->oid);
        tree_set_text(item, "schema", table->name.schema);
        tree_set_text(item, "name", table->name.name);
        tree_set_scn(item, "since", table->since);
        tree_set_scn(item, "until", table->until);
        json_array_append_new(tree, item);
    }
    return tree;
}

void tracked_add_from_tree(Tracked *tracked, const json_t *tree)
{
    size_t at;
    const json_t *item;
    json_array_foreach(tree, at, item) {
        for (TrackedKind kind = 0; kind < TRACKED_KIND_COUNT; kind++) {
            if (text_equal(tree_text(item, "kind"), KIND_NAMES[kind]))
                tracked_add(tracked, (TrackedTable){
                                         .kind = kind,
                                         .database = tree_text_or_empty(item, "database"),
                                         .oid = (uint32_t)tree_int(item, "oid"),
                                         .name = {tree_text_or_empty(item, "schema"), tree_text_or_empty(item, "name")},
                                         .since = tree_scn(item, "since"),
                                         .until = tree_scn(item, "until"),
                                     });
        }
    }
}
