#include "appliance/context.h"
#include "appliance/supervisor/removal.h"
#include "common/base/log.h"
#include "common/home/consumer.h"

#include <stdio.h>

static int remove_named(const Home *home, const Arguments *arguments, Error *error)
{
    const char *name = arguments_operand(arguments, 0);
    const Section *section = config_section(home->config, NULL, name);
    NameList consumers;
    if (!consumer_list(home->path.text, &consumers, error))
        return command_fail(error);
    const bool recorded = name_list_has(&consumers, name) ||
                          (config_name_is_valid(name) && path_exists(consumer_folder(home->path.text, name).text));
    name_list_free(&consumers);
    if (!section && !recorded && !home_section(home, NULL, name, error))
        return command_fail(error);
    const bool far_end = section && !arguments_flag(arguments, "local");
    const char *traces = far_end ? ", and its records at the far end" : "";
    if (arguments_flag(arguments, "dry-run")) {
        printf("would remove \"%s\": its position, its hold on the queue%s\n", name, traces);
        return EXIT_DONE;
    }
    if (!arguments_confirm(arguments, error, "Remove \"%s\", with the changes that wait for it%s?", name, traces) ||
        (section && !consumer_give_up_if_damaged(home->path.text, name, section->spec->kind, error)) ||
        !removal_run(home, name, far_end, error))
        return command_fail(error);
    log_info("removed \"%s\"%s", name, section ? "; its section can now be taken out of placer.conf" : "");
    return EXIT_DONE;
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, remove_named, error);
}

static const Command REMOVE = {
    .name = "remove",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "stop one consumer for good, and take its traces away",
    .description = "Its position and its hold on the queue go, and for an apply its part of schema placer. The "
                   "delivered rows stay. An apply is then new again, and any other kind stays ended until it is "
                   "resumed. Remove it before taking its section out of placer.conf, which says where the far end is.",
    .example = "placer remove main --dry-run",
    .options = (const Option[]){{.name = "local", .help = "leave the far end alone, as when it is gone for good"},
                                OPTION_DRY_RUN,
                                OPTION_YES,
                                {0}},
    .run = run,
};
REGISTER_COMMAND(REMOVE);
