/* Tables whose changes a consumer has missed, or gets no longer. */
#include "appliance/status/review.h"

#include "apply/feed/binding.h"
#include "common/base/text.h"
#include "miner/capture/holes.h"

#include <inttypes.h>
#include <stdlib.h>

/* Unlike rule_set_includes_table(), it does not count the table as a match for an include: it may be gone by now. */
static bool wants_rows(const RuleSet *rules, const char *database, const Table *table)
{
    return rule_set_passes(rules, database, table, OPERATION_INSERT, NULL) ||
           rule_set_passes(rules, database, table, OPERATION_UPDATE, NULL) ||
           rule_set_passes(rules, database, table, OPERATION_DELETE, NULL);
}

/* Capture may be behind a load, so the SCN does not tell whether its rules were edited before it. */
static bool is_behind(const Review *review, const json_t *hole)
{
    const char *kind = tree_text(hole, "kind");
    Scn loaded;
    Timestamp loaded_time;
    binding_read_load(&review->record, &loaded, &loaded_time);
    if (text_equal(kind, HOLE_HIDDEN) ||
        (text_equal(kind, HOLE_RULES) && loaded && loaded_time < tree_time(hole, "time")))
        return false;
    return tree_scn(hole, "scn") <= scn_max(loaded, review->record.began);
}

/* Names the consumer's tables that have the hole; false if there are none. A propagation may have renamed them. */
static bool name_tables(const ReviewedHome *home, const Review *review, const json_t *hole, Buffer *names)
{
    const char *database = tree_text_or_empty(hole, "database");
    const json_t *tables = home->is_relayed ? NULL : json_object_get(hole, "tables");
    if (!tables) {
        buffer_format(names, "tables of database \"%s\"", database);
        return rule_set_reaches_database(review->rules, database);
    }
    Arena arena = {0};
    size_t count = 0;
    for (size_t at = 0; at < json_array_size(tables); at++) {
        const Table table = hole_table(json_array_get(tables, at), &arena);
        if (wants_rows(review->rules, database, &table) && count++ == 0)
            buffer_format(names, "table \"%s\".\"%s\"", table.schema, table.name);
    }
    if (count > 1)
        buffer_format(names, " and %zu more", count - 1);
    arena_free(&arena);
    return count > 0;
}

static void hint_mending(const Review *review, const char *kind, Error *omission)
{
    const char *name = review->stage->name;
    if (text_equal(kind, HOLE_HIDDEN))
        error_hint(omission, "Take that exclude out of [capture]. \"placer accept %s\" goes on without the table.",
                   name);
    else if (text_equal(kind, HOLE_SKIPPED) && review->is_replica)
        error_hint(omission, "Run \"placer compare %s --converge\" and then \"placer accept %s\".", name, name);
    else if (review->is_loadable)
        error_hint(omission, "Run \"placer instantiate %s --reload\". \"placer accept %s\" takes it as it is.", name,
                   name);
    else
        error_hint(omission, "Make up for that in what it feeds, and then run \"placer accept %s\".", name);
}

static void review_hole(const ReviewedHome *home, const Review *review, const json_t *hole)
{
    const char *kind = tree_text_or_empty(hole, "kind"), *scn = tree_text_or_empty(hole, "scn");
    const char *database = tree_text_or_empty(hole, "database");
    /* These stop at a break by themselves. */
    if (text_equal(kind, HOLE_BREAK) && (review->is_loadable || text_equal(review->stage->kind, "apply")))
        return;
    Buffer tables = {0};
    if (!is_behind(review, hole) && name_tables(home, review, hole, &tables)) {
        Error omission;
        if (text_equal(kind, HOLE_SKIPPED))
            error_set(&omission, ERROR_FAILED, NULL,
                      "capture skipped transaction %" PRId64 " of database \"%s\" at %s, so its rows are missing",
                      tree_int(hole, "xid"), database, scn);
        else if (text_equal(kind, HOLE_BREAK))
            error_set(
                &omission, ERROR_FAILED, NULL,
                "capture of database \"%s\" began again at %s, so changes may be missing, or be another database's",
                database, scn);
        else if (text_equal(kind, HOLE_HIDDEN))
            error_set(&omission, ERROR_FAILED, NULL,
                      "an exclude of [capture] follows %s through its rename at %s, so it is not captured",
                      buffer_text(&tables), scn);
        else
            error_set(&omission, ERROR_FAILED, NULL,
                      "the rules of [capture] changed at %s, so changes of %s are missing before or after that", scn,
                      buffer_text(&tables));
        hint_mending(review, kind, &omission);
        char *key = string_format("%s %s %s", kind, scn, tree_text_or_empty(hole, "time"));
        review_add(review, "hole", key, &omission);
        free(key);
    }
    buffer_free(&tables);
}

void review_holes(const ReviewedHome *home, const Review *review)
{
    size_t at;
    const json_t *hole;
    json_array_foreach(json_object_get(home->source, "holes"), at, hole)
        review_hole(home, review, hole);
}

static bool is_listed_as_not_carried(const Review *review, uint32_t oid)
{
    size_t at;
    const json_t *note;
    json_array_foreach(json_object_get(review->stage->members, "not_carried"), at, note) {
        if (tree_int(note, "rows_of") == oid)
            return true;
    }
    return false;
}

static void review_unlogged(const Review *review, const TrackedTable *table)
{
    if (is_listed_as_not_carried(review, table->oid))
        return;
    Error omission;
    error_set(&omission, ERROR_FAILED, NULL,
              "table \"%s\".\"%s\" was made unlogged at %s, so its changes do not arrive", table->name.schema,
              table->name.name, scn_text(table->since).text);
    error_hint(&omission, "Run ALTER TABLE ... SET LOGGED on the source. \"placer accept %s\" goes on without it.",
               review->stage->name);
    review_add(review, "stale", NULL, &omission);
}

/* If the consumer's own rules still have it, it left those of capture or of a propagation. */
static void review_left(const Review *review, const TrackedTable *table)
{
    const Table outline = {.oid = table->oid, .schema = table->name.schema, .name = table->name.name};
    if (!review->is_replica && !wants_rows(review->rules, table->database, &outline))
        return;
    Error omission;
    error_set(&omission, ERROR_FAILED, NULL, "table \"%s\".\"%s\" left the rules at %s, so its changes do not arrive",
              table->name.schema, table->name.name, scn_text(table->since).text);
    error_hint(&omission, "Widen the rules that leave it out and load it, or %s. Then run \"placer accept %s\".",
               review->is_replica ? "drop its stale copy" : "do without it", review->stage->name);
    review_add(review, "stale", NULL, &omission);
}

/* These have no key: accepting them ends their items in the binding. */
void review_stale_tables(const Review *review)
{
    const Tracked *tracked = rule_set_tracked(review->rules);
    for (size_t at = 0; at < tracked->count; at++) {
        const TrackedTable *table = tracked->tables[at];
        if (table->until == 0 && table->kind == TRACKED_UNLOGGED)
            review_unlogged(review, table);
        else if (table->until == 0 && table->kind == TRACKED_LEFT)
            review_left(review, table);
    }
}
