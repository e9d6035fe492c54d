#include "appliance/status/consumers.h"

#include "appliance/status/stages.h"
#include "appliance/status/worker_state.h"
#include "apply/feed/binding.h"
#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/queue/head.h"
#include "common/queue/search.h"

#include <stdlib.h>

typedef struct {
    const char *home;
    QueueHead head;
    QueueFile *files;
    size_t file_count;
} QueueView;

static int64_t bytes_after(const QueueView *queue, Scn position)
{
    return (int64_t)queue_files_size_after(queue->files, queue->file_count, &queue->head.end, position);
}

/* Lag is the age of the oldest transaction still to do, so a quiet source shows none and a stuck consumer's grows. */
static void add_lag(json_t *members, const QueueView *queue, const Consumer *consumer, Scn position)
{
    const QueueEnd *end = &queue->head.end;
    Transaction oldest;
    Error unreadable = {0};
    if (position >= end->last_commit || !queue_find_next(queue->home, position, &oldest, &unreadable))
        oldest = (Transaction){0};
    /* Its next transaction is damaged or purged. A worker says so itself, but a subscriber has none. */
    if (text_equal(consumer->kind, "subscriber") &&
        (unreadable.kind == ERROR_CORRUPT || unreadable.kind == ERROR_FAILED))
        worker_status_fail(members, "failed", &unreadable);
    const uint64_t bytes = oldest.commit_scn && end->through > oldest.commit_scn ? end->through - oldest.commit_scn : 0;
    const int64_t seconds = oldest.commit_time ? (clock_now() - oldest.commit_time) / MICROSECONDS_PER_SECOND : 0;
    tree_set_int(members, "lag_bytes", (int64_t)bytes);
    tree_set_int(members, "lag_seconds", seconds > 0 ? seconds : 0);
}

static void add_position(json_t *members, const QueueView *queue, const Consumer *consumer, bool holds)
{
    const Scn reported = tree_scn(members, "scn");
    const Scn finished = scn_max(reported, consumer->released.scn);
    const Scn through = tree_scn(members, "through_scn");
    tree_set_scn(members, "scn", finished);
    tree_set_scn(members, "until", consumer->until);
    tree_set_int(members, "held_bytes", holds ? bytes_after(queue, consumer->released.scn) : 0);
    tree_set(members, "lag_bytes", json_null());
    tree_set(members, "lag_seconds", json_null());
    if (holds && !consumer->loading)
        add_lag(members, queue, consumer, through > finished ? through - 1 : finished);
}

static void apply_orders(json_t *members, const char *name, const Consumer *consumer)
{
    tree_set_bool(members, "ended", consumer->ended);
    if (consumer->lost) {
        Error lost;
        consumer_refuse_lost(name, consumer, &lost);
        worker_status_fail(members, "lost", &lost);
    } else if (consumer->ended) {
        worker_status_hold(members, "stopped");
    } else if (consumer->loading) {
        worker_status_hold(members, "loading");
    } else if (consumer->paused) {
        worker_status_hold(members, "paused");
    }
}

/* A load holds a lock of its own, or its worker's. */
static bool is_being_loaded(const char *home, const Section *section)
{
    return home_is_locked(home, path_format("instantiate.%s", section->name).text) ||
           home_is_locked(home, worker_name(section, '.').text);
}

static json_t *configured_consumer(const QueueView *queue, const Config *config, const Section *section)
{
    json_t *members = worker_status(&(ServiceContext){queue->home, config, section, false});
    Consumer consumer;
    Error error;
    const bool loaded = consumer_load(queue->home, section->name, &consumer, &error);
    const bool is_new = loaded && !consumer.exists && service_of(section)->needs_instantiation;
    add_position(members, queue, &consumer, loaded && !is_new && !consumer.ended && !consumer.lost);
    apply_orders(members, section->name, &consumer);
    tree_set_int(members, "delay_seconds", section_number(section, "delay") / 1000);
    tree_set_bool(members, "load_interrupted", consumer.loading && !is_being_loaded(queue->home, section));
    if (is_new)
        worker_status_hold(members, "new");
    if (!loaded)
        worker_status_fail(members, "failed", &error);
    consumer_free(&consumer);
    return members;
}

/* A subscriber, or a consumer whose section has left placer.conf. */
static bool add_unconfigured(json_t *status, const QueueView *queue, const char *name, Error *error)
{
    Consumer consumer;
    const bool loaded = consumer_load(queue->home, name, &consumer, error);
    const bool subscriber = strcmp(consumer.kind, "subscriber") == 0;
    const bool holds = !consumer.ended && !consumer.lost;
    if (loaded && stages_group(consumer.kind) && (subscriber || holds)) {
        json_t *members = tree_object(tree_object(status, stages_group(consumer.kind)), name);
        worker_status_hold(members, subscriber ? "running" : "stopped");
        Error stop;
        /* It has no worker to report this. */
        if (subscriber && binding_read_stop(&consumer, &stop))
            worker_status_fail(members, "failed", &stop);
        add_position(members, queue, &consumer, holds);
        apply_orders(members, name, &consumer);
        tree_set_bool(members, "unconfigured", !subscriber);
    }
    consumer_free(&consumer);
    return loaded;
}

static void add_queue(json_t *status, const QueueView *queue)
{
    json_t *members = tree_object(status, "queue");
    tree_set_int(members, "files", (int64_t)queue->file_count);
    tree_set_int(members, "bytes", bytes_after(queue, 0));
    tree_set_scn(members, "last_scn", queue->head.end.last_commit);
    tree_set_time(members, "last_time", queue->head.end.last_time);
}

bool status_add_consumers(json_t *status, const char *home, const Config *config, Error *error)
{
    static const char *const KINDS[] = {"apply", "kafka", "propagate", "subscriber"};
    QueueView queue = {.home = home};
    NameList names = {0};
    bool done = queue_head_load(home, &queue.head, error) && queue_list(home, &queue.files, &queue.file_count, error) &&
                consumer_list(home, &names, error);
    add_queue(status, &queue);
    for (size_t at = 0; at < LENGTH_OF(KINDS); at++)
        tree_object(status, stages_group(KINDS[at]));
    for (size_t at = 0; at < config->section_count; at++) {
        const Section *section = &config->sections[at];
        if (service_of(section)->role == SERVICE_CONSUMER)
            tree_set(tree_object(status, stages_group(section->spec->kind)), section->name,
                     configured_consumer(&queue, config, section));
    }
    for (size_t at = 0; at < names.count; at++) {
        if (!config_section(config, NULL, names.names[at]))
            done = add_unconfigured(status, &queue, names.names[at], error) && done;
    }
    name_list_free(&names);
    free(queue.files);
    return done;
}
