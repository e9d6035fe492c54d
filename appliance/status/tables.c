/* Tables whose changes a consumer has missed, or gets no longer. */
#include "appliance/status/review.h"

#include "common/base/text.h"

void review_holes(const ReviewedHome *home, const Review *review)
{
    const char *name = review->stage->name;
    const Binding binding = {home->home, name, review->rules};
    size_t at;
    const json_t *hole;
    json_array_foreach(json_object_get(home->source, "holes"), at, hole) {
        Error omission;
        if (!hole_affects(hole, &binding, &review->record, !home->is_relayed, &omission))
            continue;
        if (review->is_replica && text_equal(tree_text(hole, "kind"), HOLE_SKIPPED))
            error_hint(&omission, "Run \"placer compare %s --converge\" and then \"placer accept %s\".", name, name);
        review_add(review, "hole", hole_key(hole).text, &omission);
    }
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
    if (!review->is_replica && !binding_wants_rows(review->rules, table->database, &outline))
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
