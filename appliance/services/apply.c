#include "appliance/doctor/apply.h"
#include "appliance/service.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/summary.h"
#include "apply/postgres/held/held.h"
#include "apply/postgres/run/worker.h"
#include "apply/postgres/waits/watch.h"

typedef bool ApplyWork(ApplySettings *settings, Error *error);

static bool with_settings(const ServiceContext *context, ApplyWork *work, Error *error)
{
    ApplySettings settings;
    const bool done = apply_settings_load(context->home, context->section, &settings, error) && work(&settings, error);
    apply_settings_free(&settings);
    return done;
}

static bool run_watched(ApplySettings *settings, Error *error)
{
    WaitWatch *watch;
    const bool ran = wait_watch_start(settings, &watch, error) && apply_run(settings, error);
    wait_watch_end(watch);
    return ran;
}

static bool run_apply(const ServiceContext *context, Error *error)
{
    return with_settings(context, run_watched, error);
}

static bool describe_apply(const ServiceContext *context, json_t *status, Error *error)
{
    wait_describe(context->home, context->section->name, status);
    return summary_describe(context->home, context->section->name, status, error);
}

static bool remove_books(ApplySettings *settings, Error *error)
{
    PGconn *target;
    const bool removed = target_connect(settings, &target, error) && books_acquire(target, settings->id.text, error) &&
                         held_remove_apply(target, settings, error);
    PQfinish(target);
    return removed;
}

static bool remove_apply(const ServiceContext *context, Error *error)
{
    return with_settings(context, remove_books, error);
}

static const Service APPLY = {
    .spec = &APPLY_SECTION,
    .role = SERVICE_CONSUMER,
    .run = run_apply,
    .describe = describe_apply,
    .remove = remove_apply,
    .examine = doctor_examine_apply,
    .needs_instantiation = true,
};
REGISTER_SERVICE(APPLY);
