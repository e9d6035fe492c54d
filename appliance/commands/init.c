#include "appliance/context.h"
#include "appliance/setup/template.h"
#include "common/base/log.h"

static int init(const Arguments *arguments, Error *error)
{
    const Path home = home_path(arguments);
    if (!template_create_home(home.text, error))
        return command_fail(error);
    log_info("the home \"%s\" is ready; its settings are in placer.conf", home.text);
    return EXIT_DONE;
}

static const Command INIT = {
    .name = "init",
    .summary = "create a home, with a commented placer.conf",
    .description = "A home is a private folder that serves one source cluster. What is already there is kept.",
    .example = "placer init -D " DEFAULT_HOME,
    .run = init,
};
REGISTER_COMMAND(INIT);
