#include "shipper/retention/verdict.h"

#include <stdio.h>

static int oldest(const Settings *settings, const Arguments *arguments, Error *error)
{
    Retention retention;
    SegmentId id = {0};
    if (!retention_choose(&retention, arguments, error))
        return EXIT_USAGE;
    const bool known = retention_ask(&retention, settings, error) && retention_oldest(&retention, &id, error);
    if (known)
        puts(segment_name(id.timeline, id.start, retention.inventory.segment_size).text);
    retention_close(&retention);
    return known ? EXIT_DONE : EXIT_CANNOT_TELL;
}

static int run_oldest(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, oldest, error);
}

static const Command OLDEST = {
    .name = "retention oldest",
    .summary = "print the name of the oldest log to keep",
    .description = "It prints the bare name, as pg_archivecleanup takes it. If the mining host cannot be asked, or "
                   "holds every log, it prints nothing and exits 3. Only [mining] has to be set.",
    .example = "placer-ship retention oldest --policy applied",
    .options = (const Option[]){OPTION_POLICY, {0}},
    .run = run_oldest,
};
REGISTER_COMMAND(OLDEST);
