#include "apply/feed/holes.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>

HoleKey hole_key(const json_t *hole)
{
    HoleKey key;
    snprintf(key.text, sizeof key.text, "%s %s %s", tree_text_or_empty(hole, "kind"), tree_text_or_empty(hole, "scn"),
             tree_text_or_empty(hole, "time"));
    return key;
}

static bool is_of(const json_t *hole, const char *kind)
{
    return text_equal(tree_text(hole, "kind"), kind);
}

static bool can_be_loaded(const Consumer *consumer)
{
    return text_equal(consumer->kind, "apply") || text_equal(consumer->kind, "kafka");
}

/* Capture may be behind a load, so the SCN does not tell whether its rules were edited before it. */
static bool is_behind(const json_t *hole, const Consumer *consumer)
{
    Scn loaded;
    Timestamp loaded_time;
    binding_read_load(consumer, &loaded, &loaded_time);
    const bool is_edit = is_of(hole, HOLE_WIDENED) || is_of(hole, HOLE_NARROWED);
    if (is_of(hole, HOLE_HIDDEN) || (is_edit && loaded && loaded_time < tree_time(hole, "time")))
        return false;
    return tree_scn(hole, "scn") <= scn_max(loaded, consumer->began);
}

static TableName name_of(const json_t *tree)
{
    return (TableName){.schema = tree_text_or_empty(tree, "schema"), .name = tree_text_or_empty(tree, "name")};
}

/* Just enough to match rules with. It borrows the tree. */
static Table outline_of(const json_t *tree, Arena *arena)
{
    const json_t *listed = json_object_get(tree, "parents");
    TableName *parents = arena_zeroed(arena, json_array_size(listed) + 1, sizeof *parents);
    for (size_t at = 0; at < json_array_size(listed); at++)
        parents[at] = name_of(json_array_get(listed, at));
    return (Table){.oid = (uint32_t)tree_int(tree, "oid"),
                   .schema = name_of(tree).schema,
                   .name = name_of(tree).name,
                   .parents = parents,
                   .parent_count = json_array_size(listed)};
}

/* Names the consumer's tables that have the hole; false if there are none. */
static bool name_tables(const json_t *hole, const RuleSet *rules, bool knows_tables, Buffer *names)
{
    const char *database = tree_text_or_empty(hole, "database");
    const json_t *tables = knows_tables ? json_object_get(hole, "tables") : NULL;
    if (!tables) {
        buffer_format(names, "tables of database \"%s\"", database);
        return rule_set_reaches_database(rules, database);
    }
    Arena arena = {0};
    size_t count = 0;
    for (size_t at = 0; at < json_array_size(tables); at++) {
        const Table table = outline_of(json_array_get(tables, at), &arena);
        if (binding_wants_rows(rules, database, &table) && count++ == 0)
            buffer_format(names, "table \"%s\".\"%s\"", table.schema, table.name);
    }
    if (count > 1)
        buffer_format(names, " and %zu more", count - 1);
    arena_free(&arena);
    return count > 0;
}

static void describe(const json_t *hole, const char *tables, Error *problem)
{
    const char *database = tree_text_or_empty(hole, "database"), *scn = tree_text_or_empty(hole, "scn");
    if (is_of(hole, HOLE_SKIPPED))
        error_set(problem, ERROR_FAILED, NULL,
                  "capture skipped transaction %" PRId64 " of database \"%s\" at %s, so its rows are missing",
                  tree_int(hole, "xid"), database, scn);
    else if (is_of(hole, HOLE_BREAK))
        error_set(problem, ERROR_FAILED, NULL,
                  "capture of database \"%s\" began again at %s, so changes may be missing, or be another database's",
                  database, scn);
    else if (is_of(hole, HOLE_HIDDEN))
        error_set(problem, ERROR_FAILED, NULL,
                  "an exclude of [capture] follows %s through its rename at %s, so it is not captured", tables, scn);
    else
        error_set(problem, ERROR_FAILED, NULL, "the rules of [capture] changed at %s, so changes of %s are missing %s",
                  scn, tables, is_of(hole, HOLE_WIDENED) ? "before that" : "from then on");
}

static void hint_mending(const json_t *hole, const char *name, const Consumer *consumer, Error *problem)
{
    if (is_of(hole, HOLE_HIDDEN))
        error_hint(problem, "Take that exclude out of [capture]. \"placer accept %s\" goes on without the table.",
                   name);
    else if (can_be_loaded(consumer))
        error_hint(problem,
                   "Run \"placer instantiate %s --reload\". Or load only some tables with --table, or none, and then "
                   "run \"placer accept %s\".",
                   name, name);
    else
        error_hint(problem, "Make up for that in what it feeds, and then run \"placer accept %s\".", name);
}

bool hole_affects(const json_t *hole, const Binding *binding, const Consumer *consumer, bool knows_tables,
                  Error *problem)
{
    /* Those that can be loaded stop at a break's mark. */
    if (!consumer->exists || (is_of(hole, HOLE_BREAK) && can_be_loaded(consumer)) || is_behind(hole, consumer) ||
        tree_bool(json_object_get(consumer->extra, ACCEPTED_OMISSIONS), hole_key(hole).text))
        return false;
    Buffer tables = {0};
    const bool affects = name_tables(hole, binding->rules, knows_tables, &tables);
    if (affects) {
        describe(hole, buffer_text(&tables), problem);
        hint_mending(hole, binding->name, consumer, problem);
    }
    buffer_free(&tables);
    return affects;
}

/* The other kinds are what an operator has just asked for. Where propagation feeds the home, that has stopped. */
bool holes_find_stop(const Binding *binding, const json_t *source, Scn *scn, Error *stop, Error *error)
{
    const json_t *holes = json_object_get(source, "holes");
    *scn = SCN_MAX;
    if (json_array_size(holes) == 0 || path_exists(path_format("%s/relay.json", binding->home).text))
        return true;
    Consumer consumer;
    const bool loaded = consumer_load(binding->home, binding->name, &consumer, error);
    for (size_t at = 0; loaded && *scn == SCN_MAX && at < json_array_size(holes); at++) {
        const json_t *hole = json_array_get(holes, at);
        if ((is_of(hole, HOLE_WIDENED) || is_of(hole, HOLE_HIDDEN)) &&
            hole_affects(hole, binding, &consumer, true, stop))
            *scn = tree_scn(hole, "scn");
    }
    consumer_free(&consumer);
    return loaded;
}
