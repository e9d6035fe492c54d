#include "common/base/text.h"
#include "common/wal/restore.h"
#include "shipper/agent/agent.h"

#include <errno.h>

enum {
    READ_SIZE = 1 << 20
};

static void while_restoring(void *context)
{
    Agent *agent = context;
    Error ignored = {0};
    live_mind(agent);
    /* A link that has failed says so at its next use. */
    if (!link_keep_alive(agent->link, &ignored))
        live_stop(agent);
}

static bool copy_from_server(Agent *agent, const char *name, const char *destination, Error *error)
{
    const Path origin = path_format("pg_wal/%s", name);
    Server server = {0};
    File file = {0};
    Buffer chunk = {0};
    bool done = server_connect(&server, agent->settings->conninfo, agent->link, error) &&
                file_open(&file, destination, O_WRONLY | O_CREAT | O_TRUNC, error);
    for (uint64_t offset = 0; done && (offset == 0 || chunk.size == READ_SIZE); offset += READ_SIZE) {
        buffer_clear(&chunk);
        done = server_read_file(&server, origin.text, offset, READ_SIZE, &chunk, error) &&
               file_write_at(&file, chunk.data, chunk.size, offset, error);
    }
    buffer_free(&chunk);
    file_close(&file);
    server_close(&server);
    return done;
}

bool fetch_log(Agent *agent, const char *name, bool from_server, Path *path, Error *error)
{
    const Settings *settings = agent->settings;
    Error ignored = {0};
    *path = path_format("%s/fetched", path_absolute(settings->state_dir).text);
    *error = (Error){.system_code = ENOENT};
    return (settings->restore_command &&
            restore_command_run(settings->restore_command, name, path->text, while_restoring, agent, error)) ||
           (from_server && copy_from_server(agent, name, path->text, &ignored));
}
