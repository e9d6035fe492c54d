#include "common/base/text.h"
#include "common/pg/source_checks.h"
#include "shipper/doctor/checks.h"
#include "shipper/source/hold.h"
#include "shipper/source/requirements.h"
#include "shipper/source/stream.h"

static const char ARCHIVER[] =
    "SELECT current_setting('archive_mode'), current_setting('archive_command'),"
    " last_failed_time > coalesce(last_archived_time, '-infinity'), last_failed_wal FROM pg_stat_archiver";

static void check_grant(PGconn *connection, GrantPurpose purpose, Severity if_missing, const char *if_granted,
                        Findings *findings)
{
    Error error = {0};
    if (requirements_check_grants(connection, purpose, &error))
        findings_add(findings, FINDING_OK, "role", NULL, "it may %s", if_granted);
    else
        findings_add(findings, if_missing, "role", error.hint, "%s", error.message);
}

static void check_stream(const Settings *settings, PGconn *connection, Findings *findings)
{
    Stream stream = {0};
    ServerState state;
    Error error = {0};
    if (requirements_check_grants(connection, GRANTS_REPLICATION, &error) &&
        stream_identify(&stream, settings->conninfo, NULL, &state, &error))
        findings_add(findings, FINDING_OK, "live", NULL, "the source accepts a replication connection");
    else
        findings_add_error(findings, "live", &error);
    stream_close(&stream);
}

static void check_hold(const Settings *settings, PGconn *connection, Findings *findings)
{
    Error error = {0};
    if (!requirements_check_grants(connection, GRANTS_STATISTICS, &error)) {
        findings_add_error(findings, "hold_for", &error);
        return;
    }
    Hold hold = hold_new(settings);
    if (hold_allows(&hold, NULL, 1))
        findings_add(findings, FINDING_OK, "hold_for", NULL, "the standbys have flushed up to %s",
                     scn_text(hold.limit).text);
    else
        findings_add(findings, FINDING_WARNING, "hold_for", hold.reason.hint, "%s", hold.reason.message);
    hold_free(&hold);
}

static void check_archiver(const Settings *settings, const PGresult *archiver, Findings *findings)
{
    const bool reads_archive = settings->archive_dir || settings->restore_command;
    const char *command = PQgetvalue(archiver, 0, 1);
    if (text_equal(PQgetvalue(archiver, 0, 0), "off"))
        findings_add(findings, settings->live ? FINDING_WARNING : FINDING_FAILURE, "archive",
                     "Set archive_mode = on and an archive_command, and restart the source.",
                     "the source archives no logs, so one that is recycled before it is shipped is gone for good");
    else if (strstr(command, "placer-ship") && strstr(command, "push"))
        findings_add(findings, FINDING_WARNING, "archive",
                     "Archive to a folder or a backup tool instead, and set archive_dir or restore_command.",
                     "archive_command is `placer-ship push`, so a mining host that is down fills pg_wal");
    else if (!reads_archive)
        findings_add(findings, FINDING_WARNING, "archive", "Set archive_dir or restore_command in [source].",
                     "the agent knows of no archive, so it cannot get a log that the source has recycled");
    check_archiver_expiry(settings, command, findings);
    if (pg_bool(archiver, 0, 2))
        findings_add(findings, FINDING_WARNING, "archive", "The source's log says why.",
                     "the source's archiver is failing on \"%s\"", PQgetvalue(archiver, 0, 3));
}

static void check_archiving(const Settings *settings, PGconn *connection, Findings *findings)
{
    Error error = {0};
    PGresult *archiver = pg_query(connection, ARCHIVER, PG_NO_PARAMETERS, &error);
    if (archiver)
        check_archiver(settings, archiver, findings);
    else
        findings_add_error(findings, "archive", &error);
    PQclear(archiver);
}

static void check_connected(const Settings *settings, PGconn *connection, const ServerState *state, Findings *findings)
{
    Error error = {0};
    if (requirements_check_settings(connection, &error))
        findings_add(findings, FINDING_OK, "source", NULL, "PostgreSQL %d, a %s on timeline %u",
                     PQserverVersion(connection) / 10000, state->primary ? "primary" : "standby", state->timeline);
    else
        findings_add_error(findings, "source", &error);
    check_grant(connection, GRANTS_BUILD, FINDING_FAILURE, "take a dictionary build", findings);
    check_grant(connection, GRANTS_SWITCH, settings->archive_lag_target_ms > 0 ? FINDING_FAILURE : FINDING_WARNING,
                "close the current log", findings);
    if (settings->live)
        check_stream(settings, connection, findings);
    if (settings->hold_for.count > 0)
        check_hold(settings, connection, findings);
    source_check_tables(connection, NULL, NULL, findings, "tables");
    check_archiving(settings, connection, findings);
}

void check_source(const Settings *settings, ServerState *state, Findings *findings)
{
    if (!settings->conninfo) {
        findings_add(findings, FINDING_WARNING, "source", "Set conninfo in [source].",
                     "there is no conninfo, so the source is not checked, and `placer-ship build` cannot run");
        return;
    }
    Server server;
    Error error = {0};
    if (server_connect(&server, settings->conninfo, NULL, &error) && server_probe(&server, state, &error))
        check_connected(settings, server.connection, state, findings);
    else
        findings_add_error(findings, "source", &error);
    server_close(&server);
}
