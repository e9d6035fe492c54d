/* Includes that match nothing in the dictionary. */
#include "appliance/status/review.h"

#include "common/base/text.h"
#include "dict/listing.h"
#include "miner/capture/census.h"

typedef struct {
    const RuleSet *capture_rules;
    const Review *reviews;
    size_t count;
} Matching;

static bool has_unmatched(const RuleSet *rules)
{
    NameList lines = {0};
    rule_set_list_unmatched_includes(rules, &lines);
    const bool has = lines.count > 0;
    name_list_free(&lines);
    return has;
}

static bool is_unsettled(const Matching *matching)
{
    bool unsettled = has_unmatched(matching->capture_rules);
    for (size_t at = 0; !unsettled && at < matching->count; at++)
        unsettled = has_unmatched(matching->reviews[at].rules);
    return unsettled;
}

/* What capture leaves out is no match for a consumer. */
static bool match(void *context, const char *database, const Table *relation)
{
    const Matching *matching = context;
    if (rule_set_includes_table(matching->capture_rules, database, relation)) {
        for (size_t at = 0; at < matching->count; at++)
            rule_set_note_table(matching->reviews[at].rules, database, relation);
    }
    return is_unsettled(matching);
}

/* Only if the dictionary has all of its databases that are built, and there is one. */
static bool can_be_judged(const ReviewedHome *home, const NameList *ready, const RuleSet *rules)
{
    bool has_one = false;
    const char *name;
    const json_t *built;
    json_object_foreach(json_object_get(home->source, "databases"), name, built) {
        if (!rule_set_includes_database(rules, name) ||
            census_is_gone(json_object_get(home->source, "census"), name, tree_scn(built, "build_scn")))
            continue;
        if (!name_list_has(ready, name))
            return false;
        has_one = true;
    }
    return has_one;
}

static void add_unmatched(json_t *members, const RuleSet *rules, const char *what, const char *remedy)
{
    NameList lines = {0};
    rule_set_list_unmatched_includes(rules, &lines);
    for (size_t at = 0; at < lines.count; at++) {
        Error omission;
        error_set(&omission, ERROR_CONFIG, NULL, "`%s` matches no %s", lines.names[at], what);
        error_hint(&omission, "%s A name with capitals needs double quotes.", remedy);
        omission_add(members, "unmatched", NULL, &omission);
    }
    name_list_free(&lines);
}

/* A home that propagation feeds has no dictionary, so only a load has seen the source's tables. */
static void review_by_last_load(const Review *review)
{
    NameList lines = {0};
    rule_set_list_unmatched_includes(review->rules, &lines);
    for (size_t at = 0; review->has_source && at < lines.count; at++) {
        if (!binding_was_unmatched(&review->record, lines.names[at]))
            continue;
        Error omission;
        error_set(&omission, ERROR_CONFIG, NULL, "`%s` matched no table at its last load", lines.names[at]);
        error_hint(&omission, "Correct the line, or take it out. If its tables come later: \"placer accept %s\".",
                   review->stage->name);
        review_add(review, "unmatched", lines.names[at], &omission);
    }
    name_list_free(&lines);
}

static bool recall_capture_tracked(const ReviewedHome *home, Error *error)
{
    if (!rule_set_follows_any(home->capture_rules))
        return true;
    CommitPoint point;
    const bool loaded = point_load(home->home, &point, error);
    tracked_add_from_tree(rule_set_tracked(home->capture_rules), json_object_get(point.facts, "tracked"));
    point_free(&point);
    return loaded;
}

bool review_includes(const ReviewedHome *home, json_t *capture, const Review *reviews, size_t count, Error *error)
{
    static const char EDIT[] = "Correct the line, or take it out.";
    static const char RECREATE[] = "If that is a slip, drop the subscriber and create it anew, with --from its SCN.";
    Matching matching = {home->capture_rules, reviews, count};
    for (size_t at = 0; home->is_relayed && at < count; at++)
        review_by_last_load(&reviews[at]);
    if (home->is_relayed || !is_unsettled(&matching))
        return true;
    NameList ready = {0};
    const bool read =
        recall_capture_tracked(home, error) &&
        dictionary_read_relations(state_dictionary_folder(home->home).text, &ready, match, &matching, error);
    if (read && can_be_judged(home, &ready, home->capture_rules))
        add_unmatched(capture, home->capture_rules, "table", EDIT);
    for (const Review *review = reviews; read && review < reviews + count; review++) {
        if (can_be_judged(home, &ready, review->rules))
            add_unmatched(review->stage->members, review->rules,
                          rule_set_has_lines(home->capture_rules) ? "table that is captured" : "table",
                          text_equal(review->stage->kind, "subscriber") ? RECREATE : EDIT);
    }
    name_list_free(&ready);
    return read;
}
