#include "shipper/retention/barman.h"

static int expire(const Settings *settings, const Arguments *arguments, Error *error)
{
    int64_t window_ms = 0;
    if (!arguments_duration(arguments, "keep", &window_ms, error))
        return EXIT_USAGE;
    if (window_ms == 0 && !arguments_value(arguments, "backups")) {
        error_set(error, ERROR_CONFIG, "Give --backups COUNT, --keep DURATION, or both.", "say which backups to keep");
        return EXIT_USAGE;
    }
    Expiry expiry;
    int code = expiry_open(&expiry, settings, arguments, error);
    if (code == EXIT_DONE)
        code = barman_expire(&expiry, arguments_operand(arguments, 0), arguments_value(arguments, "barman-config"),
                             window_ms, error);
    expiry_close(&expiry);
    return code;
}

static int run_expire(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, expire, error);
}

static const Command BARMAN = {
    .name = "retention barman",
    .operands = "SERVER",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "delete Barman's old backups, if capture needs none of their logs",
    .description =
        "Run it on the Barman host, in place of a retention_policy. It deletes the oldest first, failed ones "
        "too, and exits 1 at the first whose logs capture needs. It exits 3 if the mining host or Barman "
        "cannot be asked. Only [mining] has to be set.",
    .example = "placer-ship retention barman main --backups 3",
    .options =
        (const Option[]){
            {.name = "backups", .value = "COUNT", .help = "keep this many good backups"},
            {.name = "keep", .value = "DURATION", .help = "keep what can recover to any moment within this time"},
            {.name = "barman-config", .value = "FILE", .help = "Barman's settings, if they are not in the usual place"},
            OPTION_POLICY,
            OPTION_DRY_RUN,
            OPTION_YES,
            {0}},
    .run = run_expire,
};
REGISTER_COMMAND(BARMAN);
