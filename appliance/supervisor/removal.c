#include "appliance/supervisor/removal.h"

#include "appliance/service.h"
#include "appliance/supervisor/failure.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/home/report.h"

#include <stdio.h>

static bool set_paused(Consumer *consumer, void *kind, Error *error)
{
    (void)error;
    snprintf(consumer->kind, sizeof consumer->kind, "%s", (const char *)kind);
    consumer->paused = true;
    return true;
}

/* Without a record such a consumer would start again at the oldest entry, so it keeps an empty one. */
static bool set_ended(Consumer *consumer, void *context, Error *error)
{
    (void)context;
    (void)error;
    json_object_clear(consumer->extra);
    consumer->released = (Position){0};
    consumer->until = 0;
    consumer->paused = consumer->loading = consumer->lost = false;
    consumer->ended = true;
    return true;
}

static bool forget(const char *home, const Section *section, Error *error)
{
    const WorkerName worker = worker_name(section, '.');
    report_remove(home, worker.text);
    failure_clear(home, worker.text);
    if (service_of(section)->needs_instantiation)
        return consumer_remove(home, section->name, error);
    return consumer_update(home, section->name, set_ended, NULL, error);
}

static bool remove_far_end(const Home *home, const Section *section, Error *error)
{
    const Service *service = service_of(section);
    if (!service->remove || service->remove(&(ServiceContext){home->path.text, home->config, section, false}, error))
        return true;
    return error_hint(error, "It is left paused. Try again, or if the far end is gone for good, add --local.");
}

bool removal_run(const Home *home, const char *name, bool at_far_end, Error *error)
{
    const char *path = home->path.text;
    const Section *section = config_section(home->config, NULL, name);
    if (!section)
        return consumer_remove(path, name, error);
    const bool may_run = !service_of(section)->needs_instantiation || path_exists(consumer_folder(path, name).text);
    File lock = {0};
    const bool removed = (!may_run || consumer_update(path, name, set_paused, (void *)section->spec->kind, error)) &&
                         home_lock(path, worker_name(section, '.').text, HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                         (!at_far_end || remove_far_end(home, section, error)) && forget(path, section, error);
    file_close(&lock);
    return removed;
}
