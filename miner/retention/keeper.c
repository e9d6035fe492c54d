#include "miner/retention/keeper.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/home/report.h"
#include "common/io/folder.h"
#include "common/io/modified.h"
#include "miner/retention/purge.h"
#include "miner/retention/queue_holds.h"

enum {
    TICK_MS = 1000,
    LONGEST_ROUND_INTERVAL_MS = 5 * 60 * 1000,
    LOW_DISK_ROUND_INTERVAL_MS = 2000,
};

/* A purge aims past min_free, so that the receiver, which stops at min_free, need not. */
static bool find_shortfall(const char *home, const RetentionSettings *settings, uint64_t *bytes, Error *error)
{
    uint64_t free_space;
    if (!folder_free_space(home, &free_space, error))
        return false;
    const uint64_t aim = settings->min_free + settings->min_free / 4;
    *bytes = free_space < aim ? aim - free_space : 0;
    return true;
}

static bool purge_by_settings(const char *home, const RetentionSettings *settings, Error *error)
{
    const Timestamp now = clock_now();
    PurgeRequest request = {.before = settings->keep_ms < now / 1000 ? now - settings->keep_ms * 1000 : 0,
                            .first_scn = SCN_MAX};
    Purged purged = {0};
    if (!find_shortfall(home, settings, &request.bytes_wanted, error) ||
        !purge_home(home, settings, &request, &purged, error))
        return false;
    if (purged.bytes > 0) {
        Buffer text = {0};
        purged_describe(&purged, &text);
        log_info("purged %s%s", buffer_text(&text), request.bytes_wanted > 0 ? " to keep min_free" : "");
        buffer_free(&text);
    }
    return true;
}

bool keeper_tidy(const char *home, const RetentionSettings *settings, Error *error)
{
    return consumer_enrol_all(home, error) && queue_enforce_max_hold(home, settings, false, error) &&
           purge_by_settings(home, settings, error);
}

static bool report_space(const char *home, const RetentionSettings *settings, bool *was_low, Error *error)
{
    uint64_t free_space;
    if (!folder_free_space(home, &free_space, error))
        return false;
    const bool low = free_space < settings->min_free;
    json_t *report = json_object();
    tree_set_text(report, "state", low ? "waiting" : "running");
    if (low) {
        Error problem;
        error_set(&problem, ERROR_TRANSIENT,
                  "`placer retention show` says what holds the space. Mend or remove that consumer, or add space. "
                  "Meanwhile the logs wait in the source's archive.",
                  "the home's disk has %s free, which is less than min_free (%s), and nothing more can be purged",
                  size_text(free_space).text, size_text(settings->min_free).text);
        tree_set_error(report, "problem", &problem);
        if (!*was_low)
            log_error(&problem);
    }
    *was_low = low;
    report_publish(home, "retention", report);
    return true;
}

static int64_t round_interval_ms(const RetentionSettings *settings, bool short_of_space)
{
    const int64_t longest = short_of_space ? LOW_DISK_ROUND_INTERVAL_MS : LONGEST_ROUND_INTERVAL_MS;
    return settings->keep_ms / 4 < longest ? settings->keep_ms / 4 : longest;
}

bool keeper_work(const char *home, const RetentionSettings *settings, Error *error)
{
    Timestamp queue_time = 0;
    int64_t round_ms = 0;
    bool low = false;
    Error failure;
    if (!consumer_enrol_all(home, &failure))
        log_warning("%s", failure.message);
    do {
        uint64_t shortfall;
        const Timestamp written = path_modified(queue_head_path(home).text);
        if ((written != queue_time && !queue_enforce_max_hold(home, settings, false, error)) ||
            !find_shortfall(home, settings, &shortfall, error))
            return stop_requested();
        queue_time = written;
        if (round_ms != 0 && clock_ms() - round_ms < round_interval_ms(settings, low || shortfall > 0))
            continue;
        if (!purge_by_settings(home, settings, error) || !report_space(home, settings, &low, error))
            return stop_requested();
        round_ms = clock_ms();
    } while (signals_sleep(TICK_MS));
    return true;
}
