#include "appliance/monitor/address.h"
#include "appliance/monitor/alerts.h"
#include "appliance/monitor/server.h"
#include "appliance/service.h"
#include "common/base/log.h"
#include "common/base/signals.h"

#include <poll.h>

enum {
    ALERT_CHECK_MS = 100
};

static bool check_section(const Section *section, Error *error)
{
    const char *listen = section_text(section, "listen");
    ListenAddress address;
    return !listen || address_parse(listen, &address) ||
           section_error(section, section_setting(section, "listen", 0), error,
                         "Write an IP address and a port, like 127.0.0.1:9540 or [::1]:9540.",
                         "cannot listen on \"%s\"", listen);
}

static int64_t shorter(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static void serve(const Section *section, Sampler *sampler, Server *server, Alerts *alerts)
{
    for (int64_t sample_at_ms = 0; !stop_requested();) {
        if (clock_ms() >= sample_at_ms) {
            sample_at_ms = clock_ms() + section_number(section, "interval");
            const json_t *status = sampler_take(sampler);
            if (alerts->command)
                alerts_observe(alerts, status);
        }
        int64_t wait_ms = server ? server_serve(server) : INT64_MAX;
        wait_ms = shorter(wait_ms, alerts_tend(alerts) ? ALERT_CHECK_MS : INT64_MAX);
        wait_ms = shorter(wait_ms, sample_at_ms - clock_ms());
        struct pollfd waits[] = {{.fd = signals_descriptor(), .events = POLLIN},
                                 {.fd = server ? server_descriptor(server) : -1, .events = POLLIN}};
        if (poll(waits, LENGTH_OF(waits), wait_ms > 0 ? (int)wait_ms : 0) > 0 && waits[0].revents)
            signals_acknowledge();
    }
}

static bool run(const ServiceContext *context, Error *error)
{
    const char *listen = section_text(context->section, "listen");
    const char *command = section_text(context->section, "alert_command");
    if (!listen && !command)
        return true;
    Sampler sampler;
    Alerts alerts;
    Server *server = NULL;
    sampler_open(&sampler, context->home, context->config);
    alerts_open(&alerts, context->home, command);
    const bool opened = !listen || server_open(listen, &sampler, &server, error);
    if (opened && listen)
        log_info("listening on %s", listen);
    if (opened)
        serve(context->section, &sampler, server, &alerts);
    server_close(server);
    alerts_close(&alerts);
    sampler_close(&sampler);
    return opened;
}

static const SectionSpec MONITOR_SECTION = {
    .kind = "monitor",
    .settings =
        (const SettingSpec[]){
            {.key = "listen", .type = SETTING_TEXT},
            {.key = "alert_command", .type = SETTING_TEXT},
            {.key = "interval", .type = SETTING_DURATION, .fallback = "5s", .min = 250, .max = 3600000},
            {.key = "lag_warning", .type = SETTING_DURATION, .fallback = "15min"},
            {.key = "lag_critical", .type = SETTING_DURATION, .fallback = "1h"},
            {.key = "lag_warning_bytes", .type = SETTING_SIZE},
            {.key = "lag_critical_bytes", .type = SETTING_SIZE},
            {0},
        },
    .check = check_section,
};

static const Service MONITOR = {.spec = &MONITOR_SECTION, .role = SERVICE_HELPER, .run = run};
REGISTER_SERVICE(MONITOR);
