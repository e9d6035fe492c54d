#include "shipper/ddl_trigger/ddl_trigger.h"

#include "common/base/log.h"
#include "common/base/memory.h"
#include "shipper/settings.h"

#include <stdlib.h>

/* conninfo's password is its own role's, so another role's comes from the password file or PGPASSWORD. */
static bool connect_to_source(const Settings *settings, const Arguments *arguments, PGconn **source, Error *error)
{
    if (!settings_require(settings, "conninfo", error) || !pg_conninfo_check(settings->conninfo, error))
        return false;
    const char *user = arguments_value(arguments, "user");
    const char *database = arguments_value(arguments, "database");
    const char *const changes[][2] = {
        {user ? "user" : NULL, user}, {user ? "password" : NULL, NULL}, {database ? "dbname" : NULL, database}};
    char *conninfo = string_copy(settings->conninfo);
    for (size_t index = 0; index < LENGTH_OF(changes); index++) {
        char *changed = changes[index][0] ? pg_conninfo_with(conninfo, changes[index][0], changes[index][1])
                                          : string_copy(conninfo);
        free(conninfo);
        conninfo = changed;
    }
    const bool connected = pg_connect(conninfo, "source", source, error);
    free(conninfo);
    return connected;
}

static int install(const Settings *settings, const Arguments *arguments, Error *error)
{
    PGconn *source = NULL;
    const bool done = connect_to_source(settings, arguments, &source, error) && ddl_trigger_install(source, error);
    if (done)
        log_info("the DDL trigger is installed in database \"%s\"", PQdb(source));
    PQfinish(source);
    return command_result(done, error);
}

static int remove_trigger(const Settings *settings, const Arguments *arguments, Error *error)
{
    PGconn *source = NULL;
    bool found = false;
    const bool done =
        connect_to_source(settings, arguments, &source, error) && ddl_trigger_remove(source, &found, error);
    if (done)
        log_info("database \"%s\" has no DDL trigger%s", PQdb(source), found ? " any more" : "");
    PQfinish(source);
    return command_result(done, error);
}

static int run_install(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, install, error);
}

static int run_remove(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, remove_trigger, error);
}

static const Option OPTIONS[] = {
    {.name = "database", .value = "NAME", .help = "in this database (default: that of conninfo)"},
    {.name = "user", .value = "ROLE", .help = "connect as this superuser (default: conninfo's role)"},
    {0},
};

static const Command INSTALL = {
    .name = "ddl-trigger install",
    .summary = "add the event trigger that lets whole schemas be carried",
    .description = "Without it a target follows tables, types, keys and indexes. With it, also views, functions, "
                   "triggers, policies, comments, owners and grants that are made from now on. It needs a superuser. "
                   "Run it again after upgrading placer.",
    .example = "placer-ship ddl-trigger install --user postgres",
    .options = OPTIONS,
    .run = run_install,
};
REGISTER_COMMAND(INSTALL);

static const Command REMOVE = {
    .name = "ddl-trigger remove",
    .summary = "take the DDL trigger away",
    .example = "placer-ship ddl-trigger remove --user postgres",
    .options = OPTIONS,
    .run = run_remove,
};
REGISTER_COMMAND(REMOVE);
