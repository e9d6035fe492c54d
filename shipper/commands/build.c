#include "shipper/source/build.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "shipper/settings.h"

#include <stdio.h>
#include <stdlib.h>

static void report(const Manifest *manifest, uint64_t home_system_id)
{
    Buffer name = {0};
    text_add_printable(&name, manifest->database);
    printf("built the dictionary of database \"%s\" at %s\n", buffer_text(&name), scn_text(manifest->end_scn).text);
    buffer_free(&name);
    if (home_system_id != manifest->system_id)
        log_warning("the mining home serves another cluster, so this build is only kept aside. If this cluster is "
                    "that one after a major upgrade, run `placer capture replace-source` there");
}

static bool build_database(const Settings *settings, Link *link, const char *database, Error *error)
{
    char *conninfo = database ? pg_conninfo_with(settings->conninfo, "dbname", database) : NULL;
    Server server;
    Manifest manifest;
    uint64_t home_system_id = 0;
    const bool built = server_connect(&server, conninfo ? conninfo : settings->conninfo, link, error) &&
                       build_send(settings, &server, &manifest, &home_system_id, error);
    if (built)
        report(&manifest, home_system_id);
    server_close(&server);
    free(conninfo);
    return built;
}

static int build(const Settings *settings, const Arguments *arguments, Error *error)
{
    Link *link = NULL;
    signals_install();
    bool done = settings_require(settings, "conninfo", error) && settings_connect(settings, &link, error) &&
                build_database(settings, link, arguments_value_at(arguments, "database", 0), error);
    for (size_t i = 1; done && arguments_value_at(arguments, "database", i); i++)
        done = build_database(settings, link, arguments_value_at(arguments, "database", i), error);
    link_close(link);
    return command_result(done, error);
}

static int run_build(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, build, error);
}

static const Command BUILD = {
    .name = "build",
    .summary = "send a database's dictionary to the mining host",
    .description = "Capture of a database starts from its first build, and `placer instantiate` works as soon as this "
                   "returns. It takes a checkpoint and reads the catalog files, and blocks no query or DDL. A later "
                   "build adds a database or a newer starting point, and disturbs no consumer.",
    .example = "placer-ship build --database app --database billing",
    .options = (const Option[]){{.name = "database",
                                 .value = "NAME",
                                 .help = "this database, instead of the one in conninfo",
                                 .repeatable = true},
                                {0}},
    .run = run_build,
};
REGISTER_COMMAND(BUILD);
