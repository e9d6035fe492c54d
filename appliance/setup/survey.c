#include "appliance/setup/survey.h"

#include "appliance/doctor/servers.h"
#include "common/pg/rows.h"

#include <stdlib.h>

static const char SOURCE_FACTS[] =
    "select current_setting('is_superuser')::bool as superuser,"
    " exists (select from pg_roles where rolname = $1) as role_exists,"
    " current_setting('archive_command') as archive_command, current_setting('listen_addresses') as listen_addresses,"
    " current_setting('port') as port, host(inet_client_addr()) as client_address";

static const char TABLE_NAMES[] =
    "select array_agg(oid::regclass::text) from pg_class where relkind in ('r', 'p') and oid >= 16384 and"
    " relpersistence <> 't'";

/* Of the source's tables, those that the target does not have yet. */
static const char DROP_LOADED[] =
    "select 'SET client_min_messages = warning; DROP TABLE IF EXISTS ' || string_agg(name, ', ') || ' CASCADE;'"
    " from unnest($1::text[]) name where name not in (select oid::regclass::text from pg_class)";

static void change_keyword(char **conninfo, const char *keyword, const char *value)
{
    char *changed = pg_conninfo_with(*conninfo, keyword, value);
    free(*conninfo);
    *conninfo = changed;
}

static void supply_keyword(char **conninfo, const char *keyword, const char *value)
{
    char *given = pg_conninfo_value(*conninfo, keyword);
    if (!given)
        change_keyword(conninfo, keyword, value);
    free(given);
}

/* A service has neither this shell's PG variables nor its ~/.pgpass. */
static Login login_of(const PGconn *connection, const char *conninfo)
{
    Login login = {
        .conninfo = pg_conninfo_with(conninfo, "password", NULL),
        .password = PQpass(connection) && *PQpass(connection) ? string_copy(PQpass(connection)) : NULL,
        .host = string_copy(PQhost(connection)),
        .user = string_copy(PQuser(connection)),
        .database = string_copy(PQdb(connection)),
    };
    change_keyword(&login.conninfo, "passfile", NULL);
    supply_keyword(&login.conninfo, "host", login.host);
    supply_keyword(&login.conninfo, "port", PQport(connection));
    supply_keyword(&login.conninfo, "user", login.user);
    supply_keyword(&login.conninfo, "dbname", login.database);
    return login;
}

static bool examine(PGconn *source, PGconn *target, const char *role, SetupSurvey *survey, Error *error)
{
    json_t *rows = NULL;
    char *tables = NULL;
    const bool done = server_check_source(source, error) && server_check_archiving(source, error) &&
                      server_check_target(target, error) &&
                      pg_query_rows(source, SOURCE_FACTS, PG_PARAMETERS(role), &rows, error) &&
                      pg_query_value(source, TABLE_NAMES, PG_NO_PARAMETERS, &tables, error) &&
                      pg_query_value(target, DROP_LOADED, PG_PARAMETERS(tables), &survey->drop_loaded, error);
    survey->source_version = PQserverVersion(source);
    survey->facts = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    free(tables);
    return done;
}

/* Only a password has a passfile. Any other secret would be in the printed scripts, and on psql's command line. */
static bool check_secrets(const char *conninfo, const char *option, Error *error)
{
    char *rest = pg_conninfo_with(conninfo, "password", NULL);
    const ShortText secret = pg_conninfo_secret(rest);
    free(rest);
    return !secret.text[0] ||
           error_set(error, ERROR_CONFIG,
                     "Leave it out. For sslpassword, name a copy of the key that has no passphrase and mode 0600: "
                     "\"openssl pkey -in KEY -out COPY\" makes one.",
                     "setup cannot keep the %s in %s out of its scripts", secret.text, option);
}

bool setup_survey(const char *source, const char *target, const char *role, SetupSurvey *survey, Error *error)
{
    *survey = (SetupSurvey){0};
    PGconn *from = NULL;
    PGconn *to = NULL;
    const bool done = check_secrets(source, "--source", error) && check_secrets(target, "--target", error) &&
                      pg_connect(source, "source", &from, error) && pg_connect(target, "target", &to, error) &&
                      examine(from, to, role, survey, error);
    if (done) {
        survey->source = login_of(from, source);
        survey->target = login_of(to, target);
    }
    PQfinish(from);
    PQfinish(to);
    return done;
}

static void login_free(Login *login)
{
    free(login->conninfo);
    free(login->password);
    free(login->host);
    free(login->user);
    free(login->database);
}

void setup_survey_free(SetupSurvey *survey)
{
    login_free(&survey->source);
    login_free(&survey->target);
    json_decref(survey->facts);
    free(survey->drop_loaded);
}
