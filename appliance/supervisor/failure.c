#include "appliance/supervisor/failure.h"

#include "common/home/report.h"
#include "common/io/file.h"

static Path report_name(const char *name)
{
    return path_format("failure.%s", name);
}

void failure_publish(const char *home, const char *name, const Error *error, Timestamp since)
{
    json_t *failure = json_object();
    tree_set_text(failure, "message", error->message);
    tree_set_text(failure, "hint", error->hint[0] ? error->hint : NULL);
    tree_set_bool(failure, "retryable", error_is_retryable(error));
    tree_set_time(failure, "since", since);
    report_publish(home, report_name(name).text, failure);
}

json_t *failure_load(const char *home, const char *name)
{
    json_t *failure = report_load(home, report_name(name).text);
    json_object_del(failure, "updated");
    if (tree_text(failure, "message"))
        return failure;
    json_decref(failure);
    return NULL;
}

void failure_clear(const char *home, const char *name)
{
    report_remove(home, report_name(name).text);
}
