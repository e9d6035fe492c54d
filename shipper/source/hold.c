#include "shipper/source/hold.h"

#include "common/pg/rows.h"
#include "shipper/source/requirements.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    SHORTEST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 500,
    CONNECTION_LIFE_MS = 3000,
    STUCK_MS = 3000,
};

/* The first row is the server itself. */
static const char POSITIONS[] =
    "SELECT current_setting('cluster_name'),"
    " CASE WHEN standby THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())"
    "      ELSE pg_current_wal_flush_lsn() END, standby, 0 FROM pg_is_in_recovery() standby"
    " UNION ALL SELECT application_name, flush_lsn, true, 1 FROM pg_stat_replication ORDER BY 4";

/* The name that the server has, or last had, as a standby. Only some roles may see it. */
static const char STANDBY_NAME[] =
    "SELECT substring(max(setting) FROM 'application_name *= *''?([^ '']+)') FROM pg_settings"
    " WHERE name = 'primary_conninfo'";

typedef struct {
    const char *name;
    Scn flushed; /* 0 if it is not connected */
} Standby;

Hold hold_new(const Settings *settings)
{
    return (Hold){.settings = settings, .limit = settings->hold_for.count > 0 ? 0 : SCN_MAX};
}

static bool names_this_node(const Hold *hold, const PGresult *rows, const char *name)
{
    const char *node = hold->settings->node_name;
    const size_t size = strlen(name);
    return strcasecmp(name, PQgetvalue(rows, 0, 0)) == 0 || strcasecmp(name, hold->standby_name) == 0 ||
           (strncasecmp(name, node, size) == 0 && (node[size] == '\0' || node[size] == '.'));
}

static Scn flushed_by(const PGresult *rows, const char *name)
{
    Scn flushed = 0;
    for (int row = 1; row < PQntuples(rows); row++) {
        if (strcasecmp(name, PQgetvalue(rows, row, 0)) == 0 && pg_scn(rows, row, 1) > flushed)
            flushed = pg_scn(rows, row, 1);
    }
    return flushed;
}

static int furthest_first(const void *left_item, const void *right_item)
{
    const Standby *left = left_item;
    const Standby *right = right_item;
    return (left->flushed < right->flushed) - (left->flushed > right->flushed);
}

/* The same list serves on every node. A standby counts itself; a primary leaves itself out. */
static Standby deciding_standby(const Hold *hold, const PGresult *rows)
{
    const NameList *names = &hold->settings->hold_for;
    const Standby self = {"this node", pg_scn(rows, 0, 1)};
    Standby *standbys = memory_zeroed(names->count, sizeof *standbys);
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        const Scn flushed = flushed_by(rows, names->names[i]);
        if (flushed != 0 || !names_this_node(hold, rows, names->names[i]))
            standbys[count++] = (Standby){names->names[i], flushed};
        else if (pg_bool(rows, 0, 2))
            standbys[count++] = self;
    }
    qsort(standbys, count, sizeof *standbys, furthest_first);
    const size_t quorum = hold->settings->hold_quorum;
    const Standby deciding = count == 0 ? self : standbys[(quorum > 0 && quorum < count ? quorum : count) - 1];
    free(standbys);
    return deciding;
}

static bool connect_source(Hold *hold, Link *link, Error *error)
{
    hold->connected_at = clock_ms();
    if (!server_connect(&hold->server, hold->settings->conninfo, link, error) ||
        !requirements_check_grants(hold->server.connection, GRANTS_STATISTICS, error))
        return false;
    PGresult *name = server_query(&hold->server, STANDBY_NAME, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!name)
        return false;
    snprintf(hold->standby_name, sizeof hold->standby_name, "%s", PQgetvalue(name, 0, 0));
    PQclear(name);
    return true;
}

static bool ask_source(Hold *hold, Link *link, Error *error)
{
    if (!hold->server.connection && !connect_source(hold, link, error))
        return false;
    PGresult *rows = server_query(&hold->server, POSITIONS, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!rows)
        return false;
    const Standby standby = deciding_standby(hold, rows);
    PQclear(rows);
    hold->limit = scn_max(standby.flushed, hold->limit);
    error_set(&hold->reason, ERROR_TRANSIENT,
              "Bring it back, or take it out of hold_for and send SIGHUP. Its name is its application_name.",
              "shipping waits for standby \"%s\" of hold_for, which %s", standby.name,
              standby.flushed == 0 ? "is not connected to this server" : "is behind");
    return true;
}

bool hold_allows(Hold *hold, Link *link, Scn scn)
{
    if (scn <= hold->limit)
        return true;
    const Scn before = hold->limit;
    if (clock_ms() >= hold->due_at) {
        Error fault = {0};
        hold_rest(hold);
        const bool asked = ask_source(hold, link, &fault);
        if (!asked) {
            hold->reason = fault;
            error_prefix(&hold->reason, "shipping waits to learn how far the standbys of hold_for are");
            server_close(&hold->server);
        }
        const int64_t longer = hold->pause_ms * 2 + 1 < LONGEST_PAUSE_MS ? hold->pause_ms * 2 + 1 : LONGEST_PAUSE_MS;
        hold->pause_ms = !asked ? LONGEST_PAUSE_MS : hold->limit > before ? SHORTEST_PAUSE_MS : longer;
        hold->due_at = clock_ms() + hold->pause_ms;
    }
    if (hold->limit > before)
        hold->blocked_since = 0;
    if (scn > hold->limit && hold->blocked_since == 0)
        hold->blocked_since = clock_ms();
    hold->refused = scn > hold->limit;
    return !hold->refused;
}

bool hold_is_stuck(const Hold *hold)
{
    return hold->blocked_since != 0 && clock_ms() - hold->blocked_since > STUCK_MS;
}

void hold_rest(Hold *hold)
{
    if (clock_ms() - hold->connected_at > CONNECTION_LIFE_MS)
        server_close(&hold->server);
}

void hold_free(Hold *hold)
{
    server_close(&hold->server);
    *hold = hold_new(hold->settings);
}
