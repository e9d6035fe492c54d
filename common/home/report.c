#include "common/home/report.h"

#include "common/io/file.h"
#include "common/json/document.h"

enum {
    REPORT_FORMAT_VERSION = 1,
    REPORT_INTERVAL_MS = 500,
};

static Path report_path(const char *home, const char *name)
{
    return path_format("%s/reports/%s.json", home, name);
}

bool report_is_due(ReportTimer *timer)
{
    const int64_t now = clock_ms();
    if (timer->last_ms && now - timer->last_ms < REPORT_INTERVAL_MS)
        return false;
    timer->last_ms = now;
    return true;
}

void report_publish(const char *home, const char *name, json_t *report)
{
    Error ignored;
    tree_set_time(report, "updated", clock_now());
    if (!document_save(report_path(home, name).text, REPORT_FORMAT_VERSION, report, false, &ignored))
        report_remove(home, name); /* better none than a stale one */
    json_decref(report);
}

json_t *report_load(const char *home, const char *name)
{
    json_t *report;
    Error ignored;
    if (!document_load(report_path(home, name).text, REPORT_FORMAT_VERSION, &report, &ignored) || !report)
        return json_object();
    json_object_del(report, "format_version");
    return report;
}

void report_remove(const char *home, const char *name)
{
    remove(report_path(home, name).text);
}
