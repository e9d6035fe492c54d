#include "appliance/status/status.h"

#include "appliance/status/consumers.h"
#include "appliance/status/omissions.h"
#include "appliance/status/problems.h"
#include "appliance/status/worker_state.h"
#include "appliance/supervisor/failure.h"
#include "common/base/calendar.h"
#include "common/home/home.h"
#include "common/home/report.h"
#include "common/io/folder.h"
#include "miner/receive/succession.h"
#include "miner/retention/positions.h"

enum {
    /* Less than this may be the start of a record whose end has not arrived, or simply the newest bytes. */
    CAPTURE_SLACK_BYTES = 16 * 1024 * 1024,
};

LagLimits status_lag_limits(const Config *config)
{
    const Section *monitor = config_section(config, "monitor", NULL);
    return (LagLimits){
        .warning = {section_number(monitor, "lag_warning"), section_number(monitor, "lag_warning_bytes")},
        .critical = {section_number(monitor, "lag_critical"), section_number(monitor, "lag_critical_bytes")},
    };
}

static int64_t seconds_since(Timestamp time)
{
    const int64_t seconds = time ? (clock_now() - time) / MICROSECONDS_PER_SECOND : 0;
    return seconds > 0 ? seconds : 0;
}

static json_t *capture_status(const char *home, const Config *config)
{
    json_t *capture = worker_status(&(ServiceContext){home, config, config_section(config, "capture", NULL), false});
    if (tree_bool(capture, "paused"))
        worker_status_hold(capture, "paused");
    const int64_t unmined = tree_int(capture, "unmined_bytes");
    const bool running = strcmp(tree_text_or_empty(capture, "state"), "running") == 0;
    const bool behind = unmined > (running ? CAPTURE_SLACK_BYTES : 0);
    tree_set_scn(capture, "scn", tree_scn(capture, "captured_scn"));
    tree_set_int(capture, "lag_bytes", unmined);
    tree_set_int(capture, "lag_seconds", behind ? seconds_since(tree_time(capture, "captured_time")) : 0);
    return capture;
}

static json_t *receive_status(const char *home, Scn received)
{
    json_t *receive = report_load(home, "receive");
    const Timestamp contact = tree_time(receive, "updated");
    const bool connected = tree_bool(receive, "connected") && home_is_locked(home, "receive");
    const bool troubled = json_is_object(json_object_get(receive, "problem"));
    const Scn source = tree_scn(receive, "source_scn");
    tree_set_bool(receive, "connected", connected);
    tree_set_text(receive, "state", troubled ? "waiting" : connected ? "running" : contact ? "stopped" : "new");
    if (!troubled)
        tree_set(receive, "problem", json_null());
    tree_set_scn(receive, "scn", received);
    tree_set_int(receive, "lag_bytes", received && source > received ? (int64_t)(source - received) : 0);
    tree_set_int(receive, "lag_seconds", connected ? 0 : seconds_since(contact));
    succession_add_warning(home, receive);
    return receive;
}

static void add_source_side(json_t *status, const char *home, const Config *config)
{
    static const char *const POSITIONS[] = {
        "system_id",    "timeline",     "first_scn",   "start_scn", "required_checkpoint_scn",
        "required_log", "received_scn", "captured_scn"};
    json_t *capture = capture_status(home, config);
    for (size_t at = 0; at < LENGTH_OF(POSITIONS); at++) {
        json_t *value = json_object_get(capture, POSITIONS[at]);
        tree_set(status, POSITIONS[at], value ? json_incref(value) : json_null());
        json_object_del(capture, POSITIONS[at]);
    }
    tree_set(status, "receive", receive_status(home, tree_scn(status, "received_scn")));
    tree_set(status, "capture", capture);
}

static bool add_retention(json_t *status, const char *home, Error *error)
{
    static const char *const POLICIES[POLICY_COUNT] = {"shipped", "mined", "applied"};
    json_t *retention = tree_object(status, "retention");
    RetentionPositions positions;
    if (!retention_positions(home, &positions, error))
        return false;
    for (size_t at = 0; at < POLICY_COUNT; at++) {
        json_t *policy = tree_object(retention, POLICIES[at]);
        tree_set_scn(policy, "keep_from_scn", positions.limits[at].scn);
        tree_set_text(policy, "held_by", positions.limits[at].reason);
    }
    return true;
}

static bool add_disk(json_t *status, const char *home, const Config *config, Error *error)
{
    const Section *retention = config_section(config, "retention", NULL);
    json_t *disk = tree_object(status, "disk");
    uint64_t free_bytes;
    if (!folder_free_space(home, &free_bytes, error))
        return false;
    tree_set_int(disk, "free_bytes", (int64_t)free_bytes);
    tree_set_int(disk, "min_free_bytes", retention ? section_number(retention, "min_free") : 0);
    return true;
}

static void add_supervisor(json_t *status, const char *home)
{
    const bool running = home_is_locked(home, "run");
    json_t *report = report_load(home, "run");
    tree_set_bool(status, "running", running);
    tree_set(status, "pid", running ? json_integer(tree_int(report, "pid")) : json_null());
    json_decref(report);
}

static void add_failure(json_t *status, const char *home, const char *name)
{
    json_t *failure = failure_load(home, name);
    problems_add_tree(status, HEALTH_WARNING, "warning", name, failure);
    json_decref(failure);
}

static void add_helper_failures(json_t *status, const char *home, const Config *config)
{
    add_failure(status, home, "run");
    for (size_t at = 0; at < config->section_count; at++) {
        if (service_of(&config->sections[at])->role == SERVICE_HELPER)
            add_failure(status, home, config->sections[at].spec->kind);
    }
}

/* A `placer run` that is up goes on by the settings that it last read, so this alone is not critical. */
static void add_refusal(json_t *status, const char *subject, const Error *fault)
{
    if (fault)
        problems_add(status, HEALTH_WARNING, "settings", subject, fault->hint, "%s", fault->message);
}

static void add_refusals(json_t *status, const Config *config)
{
    add_refusal(status, "placer.conf", config->fault);
    for (size_t at = 0; at < config->section_count; at++)
        add_refusal(status, worker_name(&config->sections[at], ' ').text, config->sections[at].fault);
}

static void note_unreadable(json_t *status, const char *subject, const Error *error)
{
    problems_add(status, HEALTH_CRITICAL, "unreadable", subject, error->hint, "%s", error->message);
}

json_t *status_collect(const char *home, const Config *config, const LagLimits *limits)
{
    Error error;
    json_t *status = json_object();
    tree_set_int(status, "format_version", STATUS_FORMAT_VERSION);
    tree_set_text(status, "home", home);
    tree_set_time(status, "time", clock_now());
    add_supervisor(status, home);
    tree_set_text(status, "health", NULL);
    tree_array(status, "problems");
    add_refusals(status, config);
    add_source_side(status, home, config);
    if (!status_add_consumers(status, home, config, &error))
        note_unreadable(status, "queue", &error);
    if (!status_add_omissions(status, home, config, &error))
        note_unreadable(status, "capture", &error);
    if (!add_retention(status, home, &error))
        note_unreadable(status, "retention", &error);
    if (!add_disk(status, home, config, &error))
        note_unreadable(status, "disk", &error);
    problems_find(status, limits);
    if (tree_bool(status, "running"))
        add_helper_failures(status, home, config);
    tree_set_text(status, "health", health_name(status_health(status)));
    return status;
}
