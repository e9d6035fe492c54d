#include "common/base/signals.h"
#include "common/wal/archive.h"
#include "shipper/retention/verdict.h"

enum {
    LOOK_MS = 250
};

static bool check_usage(const Arguments *arguments, Error *error)
{
    const char *before = arguments_value(arguments, "before");
    const size_t count = arguments_operand_count(arguments);
    if ((count > 0) == (before != NULL))
        return error_set(error, ERROR_CONFIG, NULL, "name the logs to check, or give --before SEGMENT");
    for (size_t i = 0; i < count; i++) {
        if (!retention_check_name(arguments_operand(arguments, i), error))
            return false;
    }
    return !before || retention_check_name(before, error);
}

/* The file that an argument stands for, if there is one; else NULL. */
static const char *find_file(const Settings *settings, const char *text, Path *path)
{
    if (path_exists(text))
        return text;
    return settings->archive_dir && archive_find(settings->archive_dir, basename(text), path) ? path->text : NULL;
}

static bool releases_all(const Retention *retention, const Settings *settings, const Arguments *arguments,
                         Error *reason)
{
    Path path;
    const char *text = arguments_value(arguments, "before");
    if (text)
        return retention_releases_before(retention, basename(text), find_file(settings, text, &path), reason);
    for (size_t i = 0; (text = arguments_operand(arguments, i)); i++) {
        if (!retention_releases(retention, basename(text), find_file(settings, text, &path), reason))
            return false;
    }
    return true;
}

static int check(const Settings *settings, const Arguments *arguments, Error *error)
{
    Retention retention;
    int64_t wait_ms = 0;
    if (!check_usage(arguments, error) || !arguments_duration(arguments, "wait", &wait_ms, error) ||
        !retention_choose(&retention, arguments, error))
        return EXIT_USAGE;
    signals_install();
    int code = EXIT_DONE;
    const int64_t began = clock_ms();
    do {
        if (!retention_ask(&retention, settings, error))
            code = EXIT_CANNOT_TELL;
        else
            code = releases_all(&retention, settings, arguments, error) ? EXIT_DONE : EXIT_FAILED;
    } while (code != EXIT_DONE && clock_ms() - began < wait_ms && signals_sleep(LOOK_MS));
    retention_close(&retention);
    if (code == EXIT_FAILED && !error->hint[0])
        error_hint(error, "Keep it for now. `placer retention show` on the mining host says more.");
    return code;
}

static int run_check(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, check, error);
}

static const Command CHECK = {
    .name = "retention check",
    .operands = "SEGMENT... | --before SEGMENT",
    .max_operands = SIZE_MAX,
    .summary = "say whether logs may be deleted",
    .description =
        "For a backup script to call first. It exits 0 if capture needs none of them, 1 if it does, and 3 if "
        "the mining host cannot be asked. No argument is bad usage, so that an empty shell variable never "
        "reads as safe. Only [mining] has to be set, so it also runs on a backup host.",
    .example = "placer-ship retention check --before 000000010000000000000040 --wait 10min",
    .options = (const Option[]){{.name = "before", .value = "SEGMENT", .help = "every log older than this one"},
                                {.name = "wait", .value = "DURATION", .help = "wait up to this long for a yes"},
                                OPTION_POLICY,
                                {0}},
    .run = run_check,
};
REGISTER_COMMAND(CHECK);
