#include "appliance/monitor/alerts.h"

#include "appliance/status/problems.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/home/report.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COMMAND_LIMIT_MS = 60000
};

void alerts_open(Alerts *alerts, const char *home, const char *command)
{
    /* What was announced outlasts a restart, so that its end is announced too. */
    json_t *report = report_load(home, "alerts");
    *alerts = (Alerts){
        .home = home,
        .command = command,
        .firing = json_incref(tree_object(report, "firing")),
        .seen = json_copy(tree_object(report, "firing")),
        .pending = json_array(),
    };
    json_decref(report);
}

void alerts_close(Alerts *alerts)
{
    child_stop(&alerts->child);
    json_decref(alerts->seen);
    json_decref(alerts->firing);
    json_decref(alerts->pending);
}

static json_t *alerts_in(const json_t *status)
{
    json_t *found = json_object();
    size_t at;
    json_t *problem;
    json_array_foreach(json_object_get(status, "problems"), at, problem) {
        char *key = string_format("%s %s", tree_text(problem, "kind"), tree_text(problem, "subject"));
        if (problem_severity(problem) != HEALTH_OK && !json_object_get(found, key))
            tree_set(found, key, json_incref(problem));
        free(key);
    }
    return found;
}

static void announce(Alerts *alerts, json_t *problem, const char *state)
{
    json_t *announcement = json_copy(problem);
    tree_set_text(announcement, "state", state);
    json_array_append_new(alerts->pending, announcement);
}

void alerts_observe(Alerts *alerts, const json_t *status)
{
    json_t *current = alerts_in(status);
    const size_t announced = json_array_size(alerts->pending);
    const char *key;
    json_t *problem;
    void *next;
    json_object_foreach(current, key, problem) {
        const json_t *firing = json_object_get(alerts->firing, key);
        if (firing ? problem_severity(problem) > problem_severity(firing) : !!json_object_get(alerts->seen, key)) {
            announce(alerts, problem, "firing");
            tree_set(alerts->firing, key, json_incref(problem));
        }
    }
    json_object_foreach_safe(alerts->firing, next, key, problem) {
        if (!json_object_get(current, key) && !json_object_get(alerts->seen, key)) {
            announce(alerts, problem, "resolved");
            json_object_del(alerts->firing, key);
        }
    }
    json_decref(alerts->seen);
    alerts->seen = current;
    if (json_array_size(alerts->pending) > announced)
        report_publish(alerts->home, "alerts", json_pack("{sO}", "firing", alerts->firing));
}

/* The facts travel in the environment, so no name or message is ever read as shell code. */
static void start_next(Alerts *alerts)
{
    static const char *const VARIABLES[][2] = {
        {"PLACER_ALERT", "kind"},      {"PLACER_STATE", "state"},     {"PLACER_SEVERITY", "severity"},
        {"PLACER_SUBJECT", "subject"}, {"PLACER_MESSAGE", "message"}, {"PLACER_HINT", "hint"},
    };
    const json_t *announcement = json_array_get(alerts->pending, 0);
    for (size_t at = 0; at < LENGTH_OF(VARIABLES); at++)
        setenv(VARIABLES[at][0], tree_text_or_empty(announcement, VARIABLES[at][1]), true);
    setenv("PLACER_HOME", alerts->home, true);
    json_array_remove(alerts->pending, 0);
    Error error;
    if (!child_start(&alerts->child, (const char *const[]){"/bin/sh", "-c", alerts->command, NULL}, &error))
        log_error(&error);
    alerts->child_deadline_ms = clock_ms() + COMMAND_LIMIT_MS;
}

static void log_output(const Child *child)
{
    char output[4096];
    const ssize_t size = read(child->output, output, sizeof output);
    if (size > 0)
        log_info("alert_command says: %.*s", (int)size - (output[size - 1] == '\n'), output);
}

bool alerts_tend(Alerts *alerts)
{
    if (alerts->child.started) {
        int status = 0;
        const bool ended = child_has_ended(&alerts->child, &status);
        log_output(&alerts->child);
        if (!ended && clock_ms() < alerts->child_deadline_ms)
            return true;
        if (!ended)
            log_warning("alert_command ran for %s, and was killed", duration_text(COMMAND_LIMIT_MS).text);
        else if (status != 0)
            log_warning("alert_command failed with status %d",
                        WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        child_stop(&alerts->child);
    }
    if (json_array_size(alerts->pending) > 0)
        start_next(alerts);
    return alerts->child.started;
}
