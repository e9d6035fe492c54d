#include "apply/load/start.h"

#include "common/base/log.h"
#include "common/home/home.h"
#include "common/home/source.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WORKER_WAIT_MS = 60000
};

typedef struct {
    const Load *load;
    Position *position;
} Loading;

bool start_lock(const ApplySettings *settings, File *lock, Error *error)
{
    return home_lock(settings->home, path_format("instantiate.%s", settings->name).text, HOME_LOCK_WAIT_MS, lock,
                     error) ||
           error_prefix(error, "another instantiation of \"%s\" may be running", settings->name);
}

static bool start_at_oldest(const char *home, Consumer *consumer, Error *error)
{
    json_t *source = NULL;
    const bool found = source_load(home, &source, error) && consumer_start_at_oldest(home, consumer, error);
    consumer->released.system_id = tree_u64(source, "system_id");
    json_decref(source);
    return found;
}

static json_t *describe_request(const Load *load)
{
    json_t *request = json_object();
    tree_set_bool(request, "first", load->first);
    tree_set_bool(request, "was_followed", load->was_followed);
    tree_set_bool(request, "reload", load->request->reload);
    tree_set_bool(request, "append", load->request->append);
    for (size_t index = 0; index < load->request->patterns.count; index++)
        json_array_append_new(tree_array(request, "patterns"), tree_string(load->request->patterns.names[index]));
    return request;
}

/* It runs under the lock that a purge takes, so the oldest file stays. */
static bool set_loading(Consumer *consumer, void *context, Error *error)
{
    const Loading *loading = context;
    const Load *load = loading->load;
    if (load->first && !start_at_oldest(load->settings->home, consumer, error))
        return false;
    snprintf(consumer->kind, sizeof consumer->kind, "apply");
    consumer->loading = true;
    consumer->lost = consumer->ended = false;
    tree_set(consumer->extra, "load", describe_request(load));
    *loading->position = consumer->released;
    return true;
}

bool start_mark_loading(const Load *load, Position *position, Error *error)
{
    return consumer_update(load->settings->home, load->settings->name, set_loading, &(Loading){load, position}, error);
}

bool start_await_worker(const ApplySettings *settings, Error *error)
{
    File lock = {0};
    const bool stopped =
        home_lock(settings->home, path_format("apply.%s", settings->name).text, WORKER_WAIT_MS, &lock, error);
    file_close(&lock);
    return stopped || error_prefix(error, "apply \"%s\" did not stop for the load", settings->name);
}

static bool set_earlier(Consumer *consumer, void *context, Error *error)
{
    (void)error;
    const Consumer *earlier = context;
    consumer->loading = earlier->loading;
    consumer->lost = earlier->lost;
    consumer->ended = earlier->ended;
    json_object_del(consumer->extra, "load");
    json_object_update_missing(consumer->extra, earlier->extra);
    return true;
}

void start_restore(const ApplySettings *settings, const Consumer *earlier)
{
    Error error;
    if (earlier->exists ? !consumer_update(settings->home, settings->name, set_earlier, (void *)earlier, &error)
                        : !consumer_remove(settings->home, settings->name, &error))
        log_error(&error);
}

static bool set_loaded(Consumer *consumer, void *context, Error *error)
{
    (void)context;
    (void)error;
    consumer->loading = false;
    json_object_del(consumer->extra, "load");
    return true;
}

bool start_mark_loaded(const ApplySettings *settings, Error *error)
{
    return consumer_update(settings->home, settings->name, set_loaded, NULL, error);
}

bool start_was_followed(const Consumer *consumer)
{
    return consumer->loading ? tree_bool(json_object_get(consumer->extra, "load"), "was_followed") : consumer->exists;
}

bool start_is_unfinished_first(const Consumer *consumer)
{
    return consumer->loading && tree_bool(json_object_get(consumer->extra, "load"), "first");
}

void start_recall_request(const Consumer *consumer, LoadRequest *request)
{
    const json_t *earlier = json_object_get(consumer->extra, "load");
    if (!consumer->loading || request->patterns.count > 0 || request->reload || request->append)
        return;
    request->recalled = true;
    request->reload = tree_bool(earlier, "reload");
    request->append = tree_bool(earlier, "append");
    size_t index;
    const json_t *pattern;
    json_array_foreach(json_object_get(earlier, "patterns"), index, pattern) {
        if (json_is_string(pattern))
            name_list_add(&request->patterns, json_string_value(pattern));
    }
}
