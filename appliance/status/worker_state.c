#include "appliance/status/worker_state.h"

#include "appliance/supervisor/failure.h"
#include "common/home/home.h"
#include "common/home/report.h"

void worker_status_hold(json_t *members, const char *state)
{
    tree_set_text(members, "state", state);
    tree_set(members, "problem", json_null());
}

void worker_status_fail(json_t *members, const char *state, const Error *error)
{
    tree_set_text(members, "state", state);
    tree_set_error(members, "problem", error);
}

json_t *worker_status(const ServiceContext *context)
{
    const WorkerName name = worker_name(context->section, '.');
    json_t *members = report_load(context->home, name.text);
    const bool alive = home_is_locked(context->home, name.text);
    json_t *failure = failure_load(context->home, name.text);
    if (failure) {
        const bool retried = tree_bool(failure, "retryable") && home_is_locked(context->home, "run");
        tree_set_text(members, "state", retried ? "waiting" : "failed");
        json_object_del(failure, "retryable");
        tree_set(members, "problem", failure);
    } else if (!alive) {
        worker_status_hold(members, "stopped");
    } else if (!json_is_object(json_object_get(members, "problem"))) {
        worker_status_hold(members, "running");
    }

    const Service *service = service_of(context->section);
    Error error;
    if (service->describe && !service->describe(context, members, &error))
        worker_status_fail(members, "failed", &error);
    return members;
}
