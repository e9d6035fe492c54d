#include "common/home/consumer.h"

#include "common/home/home.h"
#include "common/home/source.h"
#include "common/json/document.h"
#include "common/queue/damage.h"
#include "common/queue/search.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CONSUMER_FORMAT_VERSION = 1
};

void position_add_to_tree(json_t *tree, const Position *position)
{
    tree_set_u64(tree, "system_id", position->system_id);
    tree_set_int(tree, "timeline", position->timeline);
    tree_set_scn(tree, "scn", position->scn);
}

Position position_from_tree(const json_t *tree)
{
    return (Position){tree_u64(tree, "system_id"), (uint32_t)tree_int(tree, "timeline"), tree_scn(tree, "scn")};
}

Path consumer_folder(const char *home, const char *name)
{
    return path_format("%s/consumers/%s", home, name);
}

static Path record_path(const char *home, const char *name)
{
    return path_format("%s/consumer.json", consumer_folder(home, name).text);
}

/* An empty file for each consumer, which tells one whose record is gone from a new one. It is made after the record,
 * and removed before it. */
static Path roster_folder(const char *home)
{
    return path_format("%s/roster", home);
}

static Path roster_path(const char *home, const char *name)
{
    return path_format("%s/%s", roster_folder(home).text, name);
}

static bool is_enrolled(const char *home, const char *name)
{
    return path_exists(roster_path(home, name).text);
}

static bool enrol(const char *home, const char *name, Error *error)
{
    if (is_enrolled(home, name))
        return true;
    File entry = {0};
    const bool made = folder_create(roster_folder(home).text, error) &&
                      file_open(&entry, roster_path(home, name).text, O_WRONLY | O_CREAT, error) &&
                      folder_sync(roster_folder(home).text, error);
    file_close(&entry);
    return made;
}

bool consumer_list(const char *home, NameList *names, Error *error)
{
    *names = (NameList){0};
    NameList folders = {0}, roster = {0};
    const bool listed =
        folder_list(path_format("%s/consumers", home).text, &folders, error) &&
        (!path_exists(roster_folder(home).text) || folder_list(roster_folder(home).text, &roster, error));
    for (size_t at = 0; listed && at < folders.count; at++) {
        if (path_exists(record_path(home, folders.names[at]).text))
            name_list_add(names, folders.names[at]);
    }
    for (size_t at = 0; listed && at < roster.count; at++) {
        if (!name_list_has(names, roster.names[at]))
            name_list_add(names, roster.names[at]);
    }
    name_list_free(&folders);
    name_list_free(&roster);
    return listed;
}

/* Its kind went with its record, so the hint has to serve every kind. Returns false. */
static bool hint_damage(const char *name, Error *error)
{
    return error->kind == ERROR_CORRUPT &&
           error_hint(error,
                      "Check the disk. If it is an apply or a [kafka] section, run \"placer instantiate %s --reload\". "
                      "Otherwise run \"placer remove %s\", and set it up anew.",
                      name, name);
}

/* The roster is looked at on both sides of the record, which may be made or removed just now. */
static bool load_record(const char *home, const char *name, json_t **record, Error *error)
{
    const Path path = record_path(home, name);
    const bool was_enrolled = is_enrolled(home, name);
    if (!document_load(path.text, CONSUMER_FORMAT_VERSION, record, error))
        return false;
    return *record || !was_enrolled || !is_enrolled(home, name) ||
           error_set(error, ERROR_CORRUPT, NULL, "\"%s\" is missing, so the consumer has lost its place", path.text);
}

/* There 0/0 stood for the oldest file. Such a consumer has held the whole queue, so that file is still the oldest. */
static bool place_if_from_first_release(const char *home, const char *name, Consumer *consumer, Error *error)
{
    return !consumer->exists || consumer->lost || consumer->ended || consumer->released.scn != 0 ||
           is_enrolled(home, name) || queue_find_start(home, &consumer->released.scn, error);
}

bool consumer_load(const char *home, const char *name, Consumer *consumer, Error *error)
{
    json_t *record = NULL;
    const bool loaded = load_record(home, name, &record, error) || hint_damage(name, error);
    *consumer = (Consumer){
        .exists = record != NULL,
        .released = position_from_tree(record),
        .held_since = tree_scn(record, "held_since"),
        .began = tree_scn(record, "began_scn"),
        .loading = tree_bool(record, "loading"),
        .paused = tree_bool(record, "paused"),
        .until = tree_scn(record, "until"),
        .ended = tree_bool(record, "ended"),
        .lost = tree_bool(record, "lost"),
        .damaged = tree_bool(record, "damaged"),
        .extra = record ? json_incref(tree_object(record, "extra")) : json_object(),
    };
    snprintf(consumer->kind, sizeof consumer->kind, "%s", tree_text_or_empty(record, "kind"));
    json_decref(record);
    return loaded && place_if_from_first_release(home, name, consumer, error);
}

void consumer_free(Consumer *consumer)
{
    json_decref(consumer->extra);
    consumer->extra = NULL;
}

static bool save(const char *home, const char *name, const Consumer *consumer, Error *error)
{
    json_t *record = json_object();
    tree_set_text(record, "kind", consumer->kind);
    position_add_to_tree(record, &consumer->released);
    tree_set_scn(record, "held_since", consumer->held_since);
    tree_set_scn(record, "began_scn", consumer->began);
    tree_set_bool(record, "loading", consumer->loading);
    tree_set_bool(record, "paused", consumer->paused);
    tree_set_scn(record, "until", consumer->until);
    tree_set_bool(record, "ended", consumer->ended);
    tree_set_bool(record, "lost", consumer->lost);
    tree_set_bool(record, "damaged", consumer->lost && consumer->damaged);
    tree_set(record, "extra", json_incref(consumer->extra));
    const bool saved = folder_create(consumer_folder(home, name).text, error) &&
                       document_save(record_path(home, name).text, CONSUMER_FORMAT_VERSION, record, true, error) &&
                       enrol(home, name, error);
    json_decref(record);
    return saved;
}

bool consumer_start_at_oldest(const char *home, Consumer *consumer, Error *error)
{
    consumer->released = (Position){0};
    return queue_find_sound_start(home, &consumer->released.scn, error);
}

static bool apply_change(const char *home, Consumer *consumer, ConsumerChange *change, void *context, Error *error)
{
    const bool held = consumer->exists && !consumer->lost && !consumer->ended;
    const Scn released = consumer->released.scn;
    if (!change(consumer, context, error))
        return false;
    if (!held && !consumer->lost && !consumer->ended && consumer->released.scn == 0 &&
        !queue_find_sound_start(home, &consumer->released.scn, error))
        return false;
    if (!consumer->exists)
        consumer->began = consumer->released.scn;
    QueueHead head;
    Error torn;
    if ((!held || consumer->released.scn < released) && queue_head_load(home, &head, &torn))
        consumer->held_since = head.end.last_commit;
    return true;
}

bool consumer_update(const char *home, const char *name, ConsumerChange *change, void *context, Error *error)
{
    File lock;
    Consumer consumer = {0};
    const bool updated = home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                         consumer_load(home, name, &consumer, error) &&
                         apply_change(home, &consumer, change, context, error) && save(home, name, &consumer, error);
    consumer_free(&consumer);
    file_close(&lock);
    return updated;
}

typedef struct {
    const char *kind;
    const Position *position;
} Release;

static bool set_released(Consumer *consumer, void *context, Error *error)
{
    (void)error;
    const Release *release = context;
    snprintf(consumer->kind, sizeof consumer->kind, "%s", release->kind);
    consumer->released = *release->position;
    return true;
}

bool consumer_release(const char *home, const char *name, const char *kind, const Position *position, Error *error)
{
    return consumer_update(home, name, set_released, &(Release){kind, position}, error);
}

static bool strike_off(const char *home, const char *name, Error *error)
{
    return !is_enrolled(home, name) ||
           (file_remove(roster_path(home, name).text, error) && folder_sync(roster_folder(home).text, error));
}

bool consumer_remove(const char *home, const char *name, Error *error)
{
    const Path folder = consumer_folder(home, name);
    File lock;
    const bool removed = home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                         strike_off(home, name, error) && folder_remove(folder.text, error) &&
                         folder_sync(path_parent(folder.text).text, error);
    file_close(&lock);
    return removed;
}

/* One that cannot be read is named wherever it is used. */
static bool enrol_if_readable(const char *home, const char *name, Error *error)
{
    File lock;
    Consumer consumer = {0};
    Error unreadable;
    const bool done =
        home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
        (!consumer_load(home, name, &consumer, &unreadable) || !consumer.exists || save(home, name, &consumer, error));
    consumer_free(&consumer);
    file_close(&lock);
    return done;
}

bool consumer_enrol_all(const char *home, Error *error)
{
    NameList names;
    bool done = consumer_list(home, &names, error);
    for (size_t at = 0; done && at < names.count; at++)
        done = is_enrolled(home, names.names[at]) || enrol_if_readable(home, names.names[at], error);
    name_list_free(&names);
    return done;
}

bool consumer_give_up_if_damaged(const char *home, const char *name, const char *kind, Error *error)
{
    File lock;
    json_t *record = NULL;
    Consumer lost = {.lost = true, .damaged = true, .extra = json_object()};
    snprintf(lost.kind, sizeof lost.kind, "%s", kind);
    const bool done =
        home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
        (load_record(home, name, &record, error) || (error->kind == ERROR_CORRUPT && save(home, name, &lost, error)));
    json_decref(record);
    consumer_free(&lost);
    file_close(&lock);
    return done;
}

bool consumer_find_fork(const char *home, const Position *position, Scn *fork, Error *error)
{
    json_t *source;
    if (!source_load(home, &source, error))
        return false;
    *fork = 0;
    size_t at;
    const json_t *rewind;
    json_array_foreach(json_object_get(source, "rewinds"), at, rewind) {
        if (position->system_id == tree_u64(source, "system_id") &&
            position->timeline == tree_int(rewind, "timeline") && position->scn >= tree_scn(rewind, "scn"))
            *fork = tree_scn(rewind, "scn");
    }
    json_decref(source);
    return true;
}

bool consumer_check_not_stranded(const char *home, const char *name, const Position *position, Error *error)
{
    Scn fork;
    if (!consumer_find_fork(home, position, &fork, error))
        return false;
    if (!fork)
        return true;
    error_set(error, ERROR_FAILED, NULL,
              "%s has taken commits up to %s on timeline %" PRIu32 ", but a failover left that timeline at %s",
              name ? name : "the consumer", scn_text(position->scn).text, position->timeline, scn_text(fork).text);
    return error_hint(error,
                      "Mend an apply with \"placer compare %s --converge\". For another consumer, deal with the "
                      "stranded commits that \"placer capture rewind\" saved, then remove it and make it anew.",
                      name ? name : "NAME");
}

bool consumer_refuse_lost(const char *name, const Consumer *consumer, Error *error)
{
    if (consumer->damaged)
        error_set(error, ERROR_FAILED, NULL, "\"%s\" was given up as lost, because its record was damaged", name);
    else
        error_set(error, ERROR_FAILED, NULL,
                  "\"%s\" was given up as lost at %s, because it held more of the queue than max_hold allows", name,
                  scn_text(consumer->released.scn).text);
    return consumer_hint_restart(name, consumer, error);
}

bool consumer_hint_restart(const char *name, const Consumer *consumer, Error *error)
{
    if (!consumer->ended && (strcmp(consumer->kind, "apply") == 0 || strcmp(consumer->kind, "kafka") == 0))
        return error_hint(error, "Load it again with \"placer instantiate %s --reload\".", name);
    if (strcmp(consumer->kind, "subscriber") == 0)
        return error_hint(error,
                          "Run \"placer subscriber drop %s\", and create it anew. \"placer mine\" may still find "
                          "what it missed.",
                          name);
    return error_hint(error, "Run \"placer remove %s\", and set it up anew.", name);
}
