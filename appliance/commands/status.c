#include "appliance/context.h"
#include "appliance/status/display.h"
#include "appliance/status/problems.h"
#include "common/base/text.h"
#include "common/json/print.h"

#include <stdio.h>

static bool read_size(const Arguments *arguments, const char *name, int64_t *bytes, Error *error)
{
    const char *text = arguments_value(arguments, name);
    uint64_t size;
    if (!text)
        return true;
    if (!text_parse_size(text, &size) || size > INT64_MAX)
        return error_set(error, ERROR_CONFIG, "Write it like 512MB or 2GB.", "--%s takes a size, not \"%s\"", name,
                         text);
    *bytes = (int64_t)size;
    return true;
}

static bool read_limits(const Arguments *arguments, LagLimits *limits, Error *error)
{
    return arguments_duration(arguments, "warning", &limits->warning.ms, error) &&
           arguments_duration(arguments, "critical", &limits->critical.ms, error) &&
           read_size(arguments, "warning-bytes", &limits->warning.bytes, error) &&
           read_size(arguments, "critical-bytes", &limits->critical.bytes, error);
}

static int show(const Home *home, const Arguments *arguments, Error *error)
{
    LagLimits limits = status_lag_limits(home->config);
    if (!read_limits(arguments, &limits, error))
        return command_fail(error);
    const bool check = arguments_flag(arguments, "check");
    json_t *status = status_collect(home->path.text, home->config, &limits);
    Buffer text = {0};
    if (arguments_flag(arguments, "json"))
        json_print(status);
    else if (check)
        display_check(&text, status);
    else
        display_status(&text, status);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    const int code = check ? (int)status_health(status) : EXIT_DONE;
    json_decref(status);
    return code;
}

static int status(const Arguments *arguments, Error *error)
{
    const int code = home_show(arguments, show, error);
    if (!arguments_flag(arguments, "check") || !error->kind)
        return code;
    printf("PLACER UNKNOWN - %s\n", error->message);
    return EXIT_CANNOT_TELL;
}

static const Command STATUS = {
    .name = "status",
    .summary = "show each stage's position and lag, and what is stuck",
    .description = "It reads the home's files, so it also works while nothing runs. With --check it exits as a "
                   "monitoring plugin does: 0 ok, 1 warning, 2 critical, 3 unknown. The lag limits default to those "
                   "under [monitor].",
    .example = "placer status --check --warning 1min --critical 10min",
    .options = (const Option[]){OPTION_JSON,
                                {.name = "check", .help = "print one line, and exit by the worst problem"},
                                {.name = "warning", .value = "DURATION", .help = "lag that is a warning"},
                                {.name = "critical", .value = "DURATION", .help = "lag that is critical"},
                                {.name = "warning-bytes", .value = "SIZE", .help = "lag in log that is a warning"},
                                {.name = "critical-bytes", .value = "SIZE", .help = "lag in log that is critical"},
                                {0}},
    .run = status,
};
REGISTER_COMMAND(STATUS);
