/* Databases that a consumer wants and does not get. */
#include "appliance/status/review.h"

#include "common/base/text.h"
#include "miner/capture/census.h"

#include <inttypes.h>
#include <stdlib.h>

static const char KIND[] = "database";

/* One word of a shell command. The caller frees it. */
static char *shell_word(const char *text)
{
    if (*text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")])
        return string_copy(text);
    Buffer word = {0};
    buffer_add_char(&word, '\'');
    for (; *text; text++) {
        buffer_add_text(&word, *text == '\'' ? "'\\'" : "");
        buffer_add_char(&word, *text);
    }
    buffer_add_char(&word, '\'');
    return buffer_release(&word);
}

static const json_t *census_of(const ReviewedHome *home)
{
    return json_object_get(home->source, "census");
}

static bool is_gone(const ReviewedHome *home, const char *name, const json_t *built)
{
    return census_is_gone(census_of(home), name, tree_scn(built, "build_scn"));
}

static void review_dropped(const Review *review, const char *name, const char *word, const json_t *built)
{
    Error omission;
    error_set(&omission, ERROR_FAILED, NULL, "its database \"%s\" was dropped on the source", name);
    error_hint(&omission,
               "If it was made again, run \"placer-ship build --database %s\". If not, remove the consumer, or keep it "
               "as it is with \"placer accept %s\".",
               word, review->stage->name);
    char *key = string_format("dropped %s", tree_text_or_empty(built, "build_scn"));
    review_add(review, KIND, key, &omission);
    free(key);
}

static void review_namesake(const Review *review, const char *name, const char *word, const json_t *namesake)
{
    Error omission;
    error_set(&omission, ERROR_FAILED, NULL,
              "the source's database \"%s\" is no longer the one that was built under that name", name);
    error_hint(&omission,
               "To follow it, run \"placer-ship build --database %s\". \"placer accept %s\" keeps to the earlier one.",
               word, review->stage->name);
    char *key = string_format("namesake %" PRId64, tree_int(namesake, "oid"));
    review_add(review, KIND, key, &omission);
    free(key);
}

static void review_named(const ReviewedHome *home, const Review *review, const char *name)
{
    const json_t *built = json_object_get(json_object_get(home->source, "databases"), name);
    const json_t *namesake = census_find_name(census_of(home), name);
    /* The census does not know yet of a database whose build capture has still to reach. */
    const bool is_counted = census_find_oid(census_of(home), (uint32_t)tree_int(built, "oid")) != NULL;
    char *word = shell_word(name);
    if (!built) {
        Error omission;
        error_set(&omission, ERROR_FAILED, NULL, "its database \"%s\" is not captured", name);
        error_hint(&omission, "Run \"placer-ship build --database %s\". If the name is wrong, %s.", word,
                   text_equal(review->stage->kind, "subscriber") ? "create the subscriber anew" : "correct it");
        review_add(review, KIND, NULL, &omission);
    } else if (is_gone(home, name, built)) {
        review_dropped(review, name, word, built);
    } else if (is_counted && namesake && tree_int(namesake, "oid") != tree_int(built, "oid")) {
        review_namesake(review, name, word, namesake);
    }
    free(word);
}

static const char *built_name(const ReviewedHome *home, const json_t *database)
{
    const char *name;
    const json_t *built;
    json_object_foreach(json_object_get(home->source, "databases"), name, built) {
        if (tree_int(built, "oid") == tree_int(database, "oid") && !is_gone(home, name, built))
            return name;
    }
    return NULL;
}

/* One that took the name of a captured database is wanted, even if it is older than the first build. */
static void review_unbuilt(const ReviewedHome *home, const Review *review, const json_t *database)
{
    const char *name = tree_text_or_empty(database, "name");
    const bool is_namesake = json_object_get(json_object_get(home->source, "databases"), name) != NULL;
    if (!(is_namesake || tree_bool(database, "is_new")) || !rule_set_reaches_database(review->rules, name) ||
        !rule_set_reaches_database(home->capture_rules, name) || built_name(home, database))
        return;
    char *word = shell_word(name), *key = string_format("new %" PRId64, tree_int(database, "oid"));
    Error omission;
    error_set(&omission, ERROR_FAILED, NULL, "database \"%s\" is new on the source, and is not captured", name);
    error_hint(&omission, "Run \"placer-ship build --database %s\". If it is not wanted: \"placer accept %s\".", word,
               review->stage->name);
    review_add(review, KIND, key, &omission);
    free(key);
    free(word);
}

/* With no database to follow, capture cannot even see new ones. */
static void review_all_gone(const ReviewedHome *home, const Review *review)
{
    const char *name;
    const json_t *built;
    json_object_foreach(json_object_get(home->source, "databases"), name, built) {
        if (!is_gone(home, name, built))
            return;
    }
    Error omission;
    error_set(&omission, ERROR_FAILED, "Run \"placer-ship build\" for each database that is wanted.",
              "no database is captured any more");
    review_add(review, KIND, NULL, &omission);
}

void review_databases(const ReviewedHome *home, const Review *review)
{
    const NameList *named = rule_set_databases(review->rules);
    if (tree_u64(home->source, "system_id") == 0)
        return;
    for (size_t at = 0; at < named->count; at++)
        review_named(home, review, named->names[at]);
    if (named->count == 0)
        review_all_gone(home, review);
    /* Only the sending home can tell whether its propagation wants a new one. */
    const json_t *cluster = named->count > 0 || home->is_relayed ? NULL : json_object_get(census_of(home), "databases");
    for (size_t at = 0; at < json_array_size(cluster); at++)
        review_unbuilt(home, review, json_array_get(cluster, at));
}

void review_renames(const ReviewedHome *home, json_t *capture)
{
    const char *name;
    const json_t *built;
    json_object_foreach(json_object_get(home->source, "databases"), name, built) {
        const char *present = tree_text(census_find_oid(census_of(home), (uint32_t)tree_int(built, "oid")), "name");
        if (!present || text_equal(present, name) || is_gone(home, name, built))
            continue;
        Error notice;
        error_set(&notice, ERROR_FAILED,
                  "Consumers keep to the earlier name in `database`, and need the new in `source`.",
                  "database \"%s\" is now named \"%s\" on the source", name, present);
        json_t *item = json_object();
        tree_set_text(item, "message", notice.message);
        tree_set_text(item, "hint", notice.hint);
        json_array_append_new(tree_array(capture, "notices"), item);
    }
}
