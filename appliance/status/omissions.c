#include "appliance/status/omissions.h"

#include "appliance/status/consumers.h"
#include "appliance/status/review.h"
#include "apply/feed/binding.h"
#include "apply/subscriber/subscriber.h"
#include "common/base/text.h"
#include "common/home/source.h"
#include "common/rules/settings.h"
#include "miner/receive/relay.h"

#include <stdlib.h>

static void review_free(Review *review)
{
    consumer_free(&review->record);
    rule_set_free(review->rules);
}

/* False for one that takes no more changes, or whose settings or record are at fault, which shows already. */
static bool review_open(const char *home, const Config *config, const Stage *stage, Review *review)
{
    const Section *section = config_section(config, stage->kind, stage->name);
    *review = (Review){.stage = stage};
    Error shown;
    if (!consumer_load(home, stage->name, &review->record, &shown) || review->record.ended || review->record.lost)
        return false;
    if (section ? section->fault || !rule_set_from_section(section, &review->rules, &shown)
                : !text_equal(stage->kind, SUBSCRIBER_KIND) ||
                      !subscriber_rules(review->record.extra, &review->rules, &shown))
        return false;
    binding_read_tracked(&review->record, rule_set_tracked(review->rules));
    review->has_source = section && section_setting(section, "source", 0);
    review->is_replica = text_equal(stage->kind, "apply") && !text_equal(section_text(section, "mode"), "history");
    return true;
}

static void review_consumer(const ReviewedHome *home, const Review *review)
{
    review_databases(home, review);
    if (!review->record.exists || review->record.loading)
        return;
    review_holes(home, review);
    review_stale_tables(review);
}

static bool review_stages(const ReviewedHome *home, const Config *config, json_t *status, Error *error)
{
    const StageList stages = stages_of(status);
    Review *reviews = memory_zeroed(stages.count, sizeof *reviews);
    size_t count = 0;
    for (const Stage *stage = stages.items; stage < stages.items + stages.count; stage++) {
        if (!stage->name)
            continue;
        tree_array(stage->members, "omissions");
        if (review_open(home->home, config, stage, &reviews[count]))
            review_consumer(home, &reviews[count++]);
        else
            review_free(&reviews[count]);
    }
    json_t *capture = tree_object(status, "capture");
    tree_array(capture, "omissions");
    review_renames(home, capture);
    const bool done = review_includes(home, capture, reviews, count, error);
    for (size_t at = 0; at < count; at++)
        review_free(&reviews[at]);
    free(reviews);
    free(stages.items);
    return done;
}

bool status_add_omissions(json_t *status, const char *home, const Config *config, Error *error)
{
    ReviewedHome reviewed = {.home = home, .is_relayed = relay_is_fed(home)};
    const bool done = source_load(home, &reviewed.source, error) &&
                      rule_set_from_section(config_section(config, "capture", NULL), &reviewed.capture_rules, error) &&
                      review_stages(&reviewed, config, status, error);
    rule_set_free(reviewed.capture_rules);
    json_decref(reviewed.source);
    return done;
}

bool omissions_find(const char *home, const Config *config, const char *name, json_t *found, Error *error)
{
    json_t *status = json_object();
    const bool done =
        status_add_consumers(status, home, config, error) && status_add_omissions(status, home, config, error);
    const StageList stages = stages_of(status);
    for (const Stage *stage = stages.items; done && stage < stages.items + stages.count; stage++) {
        const json_t *omissions = text_equal(stage->name, name) ? json_object_get(stage->members, "omissions") : NULL;
        size_t at;
        const json_t *omission;
        json_array_foreach(omissions, at, omission) {
            if (tree_text(omission, "key"))
                tree_set_text(found, tree_text(omission, "key"), tree_text(omission, "message"));
        }
    }
    free(stages.items);
    json_decref(status);
    return done;
}

static bool store_keys(Consumer *consumer, void *found, Error *error)
{
    if (!consumer->exists)
        return error_set(error, ERROR_FAILED, "Let it run first.", "the consumer has no place in the queue yet");
    const char *key;
    const json_t *message;
    json_object_foreach((json_t *)found, key, message)
        tree_set_bool(tree_object(consumer->extra, ACCEPTED_OMISSIONS), key, true);
    return true;
}

bool omissions_accept(const char *home, const char *name, json_t *found, Error *error)
{
    return json_object_size(found) == 0 || consumer_update(home, name, store_keys, found, error);
}
