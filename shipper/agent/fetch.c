#include "common/base/text.h"
#include "common/wal/restore.h"
#include "shipper/agent/agent.h"

#include <errno.h>

static void while_restoring(void *context)
{
    Agent *agent = context;
    Error ignored = {0};
    live_mind(agent);
    /* A link that has failed says so at its next use. */
    if (!link_keep_alive(agent->link, &ignored))
        live_stop(agent);
}

static Path destination(const Agent *agent)
{
    return path_format("%s/fetched", path_absolute(agent->settings->state_dir).text);
}

bool fetch_from_server(Agent *agent, const char *name, Path *path, Error *error)
{
    *path = destination(agent);
    Server server = {0};
    const bool done = server_connect(&server, agent->settings->conninfo, agent->link, error) &&
                      server_copy_file(&server, path_format("pg_wal/%s", name).text, path->text, error);
    server_close(&server);
    return done;
}

bool fetch_log(Agent *agent, const char *name, bool from_server, Path *path, Error *error)
{
    const Settings *settings = agent->settings;
    Error ignored = {0};
    *path = destination(agent);
    error_set(error, ERROR_TRANSIENT, NULL, "the source no longer has it");
    error->system_code = ENOENT;
    return (settings->restore_command &&
            restore_command_run(settings->restore_command, name, path->text, while_restoring, agent, error)) ||
           (from_server && fetch_from_server(agent, name, path, &ignored));
}
