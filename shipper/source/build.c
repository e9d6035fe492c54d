#include "shipper/source/build.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/build/page.h"
#include "common/pg/rows.h"
#include "common/wire/peer.h"
#include "shipper/source/prelude.h"
#include "shipper/source/requirements.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    READ_SIZE = 1 << 20
};

static const char DESCRIBE_DATABASE[] =
    "SELECT datname, oid, dattablespace, encoding,"
    " (SELECT setting FROM pg_settings WHERE name = 'wal_segment_size'),"
    " CASE WHEN pg_is_in_recovery() THEN (pg_control_checkpoint()).redo_lsn ELSE pg_current_wal_flush_lsn() END"
    " FROM pg_database WHERE datname = current_database()";

/* A snapshot's xmax will not do, since a running transaction can be past it. A standby assigns no xid, but age() counts
 * to the one after the highest that it has replayed. */
static const char PRIMARY_FENCE[] = "SELECT pg_current_xact_id()";
static const char STANDBY_FENCE[] =
    "SELECT x::text::bigint + age(xid(x)) FROM pg_snapshot_xmax(pg_current_snapshot()) x";

static bool announce(const Server *server, Manifest *manifest, Error *error)
{
    PGresult *result = server_query(server, DESCRIBE_DATABASE, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!result)
        return false;
    snprintf(manifest->database, sizeof manifest->database, "%s", PQgetvalue(result, 0, 0));
    manifest->database_oid = (uint32_t)pg_int(result, 0, 1);
    manifest->encoding = (uint32_t)pg_int(result, 0, 3);
    manifest->segment_size = (uint32_t)pg_int(result, 0, 4);
    manifest->tablespace = (uint32_t)pg_int(result, 0, 2);
    json_t *request = json_object();
    tree_set_scn(request, "hold", pg_scn(result, 0, 5));
    PQclear(result);
    return peer_request(server->link, FRAME_BUILD_BEGIN, request, NULL, error);
}

static bool lock_catalogs(const Server *server, Error *error)
{
    Buffer sql = {0};
    /* Only a superuser may lock pg_authid by name, but locking its view locks it too. */
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++)
        buffer_format(&sql, "%s pg_catalog.%s", catalog == 0 ? "LOCK" : ",",
                      catalog == PG_AUTHID ? "pg_roles" : CATALOGS[catalog].name);
    buffer_add_text(&sql, " IN ACCESS SHARE MODE");
    const bool locked = server_run(server, "BEGIN", SERVER_ANSWER_MS, error) &&
                        server_run(server, buffer_text(&sql), SERVER_NO_DEADLINE, error);
    buffer_free(&sql);
    return locked || error_prefix(error, "could not lock the catalogs");
}

static bool is_version_14(const Server *server)
{
    return PQserverVersion(server->connection) < 150000;
}

static bool start_backup(const Server *server, Manifest *manifest, Error *error)
{
    log_progress("waiting for a checkpoint on the source");
    PGresult *result = server_query(server,
                                    is_version_14(server) ? "SELECT pg_start_backup('placer build', true, false)"
                                                          : "SELECT pg_backup_start('placer build', true)",
                                    PG_NO_PARAMETERS, SERVER_NO_DEADLINE, error);
    if (!result)
        return error_prefix(error, "could not put the source in backup mode");
    manifest->start_scn = pg_scn(result, 0, 0);
    PQclear(result);
    return true;
}

static bool stop_backup(const Server *server, Manifest *manifest, Error *error)
{
    char *sql = string_format("SELECT CASE WHEN pg_is_in_recovery() THEN greatest(lsn, pg_last_wal_replay_lsn())"
                              " ELSE lsn END, substring(labelfile FROM 'START TIMELINE: ([0-9]+)') FROM %s",
                              is_version_14(server) ? "pg_stop_backup(false, false)" : "pg_backup_stop(false)");
    PGresult *result = server_query(server, sql, PG_NO_PARAMETERS, SERVER_NO_DEADLINE, error);
    free(sql);
    if (!result)
        return error_prefix(error, "could not take the source out of backup mode");
    manifest->end_scn = pg_scn(result, 0, 0);
    manifest->timeline = (uint32_t)pg_int(result, 0, 1);
    PQclear(result);
    return true;
}

/* A file that is not there sets *found to false, and is no failure. */
static bool send_file(const Server *server, const char *path, BuildFileKind kind, uint32_t number, uint32_t segment,
                      bool *found, Error *error)
{
    Buffer frame = {0};
    buffer_add_u8(&frame, (uint8_t)kind);
    buffer_add_u32(&frame, number);
    buffer_add_u32(&frame, segment);
    bool done = true;
    *found = true;
    for (uint64_t offset = 0; done && *found; offset += READ_SIZE) {
        log_progress("copying %s: %s", path, size_text(offset).text);
        frame.size = BUILD_HEADER_SIZE;
        *found = server_read_file(server, path, offset, READ_SIZE, &frame, error);
        if (kind == BUILD_FILE_CATALOG && number == PG_AUTHID)
            pages_hide_passwords(frame.data + BUILD_HEADER_SIZE, frame.size - BUILD_HEADER_SIZE);
        done = *found ? link_send(server->link, FRAME_BUILD_DATA, frame.data, frame.size, error)
                      : error->system_code == ENOENT;
        if (frame.size < BUILD_HEADER_SIZE + READ_SIZE)
            break;
    }
    buffer_free(&frame);
    return done;
}

static bool send_catalog(const Server *server, Catalog catalog, CatalogFile *file, Error *error)
{
    PGresult *result = server_query(server,
                                    "SELECT reltablespace, pg_relation_filenode(oid), pg_relation_filepath(oid)"
                                    " FROM pg_class WHERE oid = $1::regclass",
                                    PG_PARAMETERS(CATALOGS[catalog].name), SERVER_ANSWER_MS, error);
    if (!result)
        return false;
    *file = (CatalogFile){(uint32_t)pg_int(result, 0, 0), (uint32_t)pg_int(result, 0, 1)};
    const char *first = PQgetvalue(result, 0, 2);
    bool found = false;
    bool done = send_file(server, first, BUILD_FILE_CATALOG, catalog, 0, &found, error) && found;
    for (uint32_t segment = 1; done && found; segment++)
        done = send_file(server, path_format("%s.%u", first, segment).text, BUILD_FILE_CATALOG, catalog, segment,
                         &found, error);
    PQclear(result);
    return done;
}

/* A file that VACUUM removes meanwhile holds only transactions whose rows are frozen. */
static bool send_transaction_states(const Server *server, Error *error)
{
    PGresult *names = server_query(server, "SELECT n FROM pg_ls_dir('pg_xact') n WHERE n ~ '^[0-9A-F]{4}$' ORDER BY n",
                                   PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    bool done = names != NULL;
    for (int row = 0; done && row < PQntuples(names); row++) {
        const char *name = PQgetvalue(names, row, 0);
        bool found = false;
        done = send_file(server, path_format("pg_xact/%s", name).text, BUILD_FILE_XACT,
                         (uint32_t)strtoul(name, NULL, 16), 0, &found, error);
    }
    PQclear(names);
    return done;
}

static bool send_files(const Server *server, Manifest *manifest, Error *error)
{
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        if (!send_catalog(server, catalog, &manifest->files[catalog], error))
            return false;
    }
    return send_transaction_states(server, error);
}

static bool take_fence(const Server *server, bool primary, Manifest *manifest, Error *error)
{
    PGresult *result =
        server_query(server, primary ? PRIMARY_FENCE : STANDBY_FENCE, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!result)
        return error_prefix(error, "could not get a transaction id");
    manifest->fence_xid = (uint64_t)pg_int(result, 0, 0);
    PQclear(result);
    return true;
}

static bool finish(const Server *server, const Manifest *manifest, uint64_t *home_system_id, Error *error)
{
    json_t *result = NULL;
    const bool stored = peer_request(server->link, FRAME_BUILD_END, manifest_to_tree(manifest), &result, error);
    *home_system_id = tree_u64(result, "system_id");
    json_decref(result);
    return stored;
}

/* Before the build, so that a copy's is refused; and after it, so that a new home learns which server is its source. */
static bool introduce(const Server *server, Error *error)
{
    ServerState state;
    Inventory home = {0};
    bool done = peer_ask(server->link, &home, error) && server_probe(server, &state, error);
    if (done && state.system_id == home.system_id) {
        const AgentNews news = server_news(&state);
        done = peer_tell(server->link, &news, false, &home, error);
    }
    inventory_free(&home);
    return done;
}

bool build_send(const Settings *settings, const Server *server, Manifest *manifest, uint64_t *home_system_id,
                Error *error)
{
    ServerState state;
    if (!requirements_check_settings(server->connection, error) ||
        !requirements_check_grants(server->connection, GRANTS_BUILD, error) || !server_probe(server, &state, error))
        return false;
    *manifest = (Manifest){
        .system_id = state.system_id,
        .server_version = (uint32_t)PQserverVersion(server->connection),
        .time = clock_now(),
    };
    const bool sent = introduce(server, error) && announce(server, manifest, error) && lock_catalogs(server, error) &&
                      start_backup(server, manifest, error) && send_files(server, manifest, error) &&
                      stop_backup(server, manifest, error) && server_run(server, "COMMIT", SERVER_ANSWER_MS, error) &&
                      take_fence(server, state.primary, manifest, error) &&
                      prelude_send(settings, server, manifest, error) &&
                      finish(server, manifest, home_system_id, error) && introduce(server, error);
    log_progress_end();
    return sent;
}
