#include "shipper/retention/pgbackrest.h"

static int expire(const Settings *settings, const Arguments *arguments, Error *error)
{
    uint64_t repository = 0;
    if (!arguments_number(arguments, "repo", &repository, error))
        return EXIT_USAGE;
    if (repository == 0 && arguments_value(arguments, "repo")) {
        error_set(error, ERROR_CONFIG, NULL, "--repo must be at least 1");
        return EXIT_USAGE;
    }
    Expiry expiry;
    int code = expiry_open(&expiry, settings, arguments, error);
    if (code == EXIT_DONE)
        code = pgbackrest_expire(&expiry, arguments_operand(arguments, 0),
                                 arguments_value(arguments, "pgbackrest-config"), repository, error);
    expiry_close(&expiry);
    return code;
}

static int run_expire(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, expire, error);
}

static const Command PGBACKREST = {
    .name = "retention pgbackrest",
    .operands = "STANZA",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "run pgBackRest's expire, if capture needs none of the logs that would go",
    .description =
        "Set expire-auto=n, and run it where the backups run. pgBackRest's own retention settings say what to "
        "keep. It deletes nothing and exits 1 if capture needs a log that would go, or 3 if the mining "
        "host or pgBackRest cannot be asked. Only [mining] has to be set.",
    .example = "placer-ship retention pgbackrest main",
    .options =
        (const Option[]){
            {.name = "backups", .value = "COUNT", .help = "keep this many full backups, whatever the settings say"},
            {.name = "repo", .value = "NUMBER", .help = "only this repository"},
            {.name = "pgbackrest-config", .value = "FILE", .help = "its settings, if they are not in the usual place"},
            OPTION_POLICY,
            OPTION_DRY_RUN,
            OPTION_YES,
            {0}},
    .run = run_expire,
};
REGISTER_COMMAND(PGBACKREST);
