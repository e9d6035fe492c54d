#include "shipper/source/identity.h"

#include "common/base/text.h"
#include "common/pg/rows.h"
#include "common/wal/archive.h"
#include "common/wal/history.h"
#include "shipper/archive/upload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    COMPARED_SIZE = 1 << 20 /* divides every segment size */
};

static const char RUN[] = "SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint,"
                          " has_function_privilege('pg_read_binary_file(text, bigint, bigint, boolean)', 'EXECUTE')";

/* Recovery renames a backup's label, and leaves it there. */
static const char LABEL[] = "SELECT substring(encode(pg_read_binary_file('backup_label.old', 0, 100, true), 'escape')"
                            " FROM '^START WAL LOCATION: ([0-9A-F]+/[0-9A-F]+)')";

/* Only a primary has a WAL writer. A checkpoint's time is cut to the second. */
static const char PRIMARY_AGE[] =
    "SELECT (extract(epoch FROM clock_timestamp() - least("
    "  (SELECT min(backend_start) FROM pg_stat_activity WHERE backend_type = 'walwriter'),"
    "  (SELECT checkpoint_time + interval '1s' FROM pg_control_checkpoint() WHERE timeline_id >= $1::bigint)"
    ")) * 1000)::bigint";

/* This outlasts a restart, but few roles may ask for it. */
static const char HISTORY_AGE[] =
    "SELECT (extract(epoch FROM clock_timestamp() - interval '1s' - modification) * 1000)::bigint"
    " FROM pg_stat_file('pg_wal/' || $1, true)";
static const char MAY_STAT[] = "SELECT has_function_privilege('pg_stat_file(text, boolean)', 'EXECUTE')::int";

static const char STRAY_HINT[] =
    "Another server archives here, such as a copy of the source that was started without a new timeline. Stop that, "
    "and take its files out of the archive.";

static bool is_local(const char *host)
{
    return host[0] == '/' || host[0] == '@' || text_equal(host, "localhost") || text_equal(host, "::1") ||
           text_starts_with(host, "127.");
}

ServerIdentity identity_of_address(PGconn *connection)
{
    ServerIdentity identity = {0};
    char machine[HOST_NAME_MAX + 1] = {0};
    const char *host = PQhost(connection);
    if (is_local(host))
        gethostname(machine, sizeof machine - 1);
    snprintf(identity.address, sizeof identity.address, "%s%s%s:%s", machine, machine[0] ? ":" : "", host,
             PQport(connection));
    return identity;
}

ServerIdentity identity_ask(const Server *server)
{
    ServerIdentity identity = identity_of_address(server->connection);
    Error ignored = {0};
    PGresult *run = server_query(server, RUN, PG_NO_PARAMETERS, SERVER_ANSWER_MS, &ignored);
    PGresult *label =
        run && pg_bool(run, 0, 1) ? server_query(server, LABEL, PG_NO_PARAMETERS, SERVER_ANSWER_MS, &ignored) : NULL;
    identity.started = run ? pg_int(run, 0, 0) : 0;
    identity.restored_from = label && !PQgetisnull(label, 0, 0) ? pg_scn(label, 0, 0) : 0;
    PQclear(label);
    PQclear(run);
    return identity;
}

/* 0 for no answer, a null or a negative one. */
static int64_t ask_number(const Server *server, const char *sql, PgParameters parameters)
{
    Error ignored = {0};
    PGresult *result = server_query(server, sql, parameters, SERVER_ANSWER_MS, &ignored);
    const int64_t number = result && PQntuples(result) == 1 && !PQgetisnull(result, 0, 0) ? pg_int(result, 0, 0) : 0;
    PQclear(result);
    return number > 0 ? number : 0;
}

int64_t identity_timeline_age_ms(const char *conninfo, Link *link, uint32_t timeline)
{
    Server server;
    Error ignored = {0};
    if (!server_connect(&server, conninfo, link, &ignored))
        return 0;
    ShortText number;
    snprintf(number.text, sizeof number.text, "%u", timeline);
    const SegmentName history = history_name(timeline);
    const int64_t by_file = ask_number(&server, MAY_STAT, PG_NO_PARAMETERS)
                                ? ask_number(&server, HISTORY_AGE, PG_PARAMETERS(history.text))
                                : 0;
    const int64_t by_run = ask_number(&server, PRIMARY_AGE, PG_PARAMETERS(number.text));
    server_close(&server);
    return by_file > by_run ? by_file : by_run;
}

bool identity_refuse_early_log(const char *name, Error *reason)
{
    return error_set(reason, ERROR_FAILED, STRAY_HINT, "log \"%s\" is not the source's, which has yet to finish it",
                     name);
}

static bool is_start_of(const Buffer *bytes, const SegmentHeader *expected)
{
    SegmentHeader header;
    Error ignored = {0};
    return segment_header_parse("", bytes->data, bytes->size, &header, &ignored) && header.start == expected->start;
}

/* A server recycles a log only after it has archived it, so the file of a log that is gone is the server's own. */
static Author compare_with_server(const Server *server, const char *path, const char *name, const SegmentHeader *header,
                                  Error *reason)
{
    const Path own = path_format("pg_wal/%s", name);
    ArchiveFile *file = NULL;
    Buffer theirs = {0};
    uint8_t *ours = memory_alloc(COMPARED_SIZE);
    Author author = archive_open(path, &file, reason) ? AUTHOR_SOURCE : AUTHOR_UNKNOWN;
    for (uint32_t offset = 0; author == AUTHOR_SOURCE && offset < header->segment_size; offset += COMPARED_SIZE) {
        size_t got = 0;
        buffer_clear(&theirs);
        if (!server_read_file(server, own.text, offset, COMPARED_SIZE, &theirs, reason)) {
            author = reason->system_code == ENOENT ? AUTHOR_SOURCE : AUTHOR_UNKNOWN;
            break;
        }
        if (offset == 0 && !is_start_of(&theirs, header))
            break;
        if (!archive_read(file, ours, COMPARED_SIZE, &got, reason)) {
            author = AUTHOR_UNKNOWN;
        } else if (got != theirs.size || memcmp(ours, theirs.data, got) != 0) {
            error_set(reason, ERROR_FAILED, STRAY_HINT, "log \"%s\" differs from the source's own", name);
            author = AUTHOR_OTHER;
        }
    }
    archive_close(file);
    buffer_free(&theirs);
    free(ours);
    return author;
}

static Author ask_server(const Server *server, const char *path, const char *name, Error *reason)
{
    ServerState state;
    SegmentHeader header;
    if (!server_probe(server, &state, reason) || !upload_read_header(path, name, &header, reason))
        return AUTHOR_UNKNOWN;
    const uint32_t timeline = log_name_timeline(name);
    if (state.system_id != header.system_id) {
        error_set(reason, ERROR_FAILED, NULL, "conninfo leads to another cluster");
        return AUTHOR_UNKNOWN;
    }
    if (state.timeline > timeline || (state.timeline == timeline && state.end >= header.start + header.segment_size))
        return compare_with_server(server, path, name, &header, reason);
    if (state.primary)
        identity_refuse_early_log(name, reason);
    else
        error_set(reason, ERROR_TRANSIENT, NULL, "the standby has not got that far");
    return state.primary ? AUTHOR_OTHER : AUTHOR_UNKNOWN;
}

Author identity_find_author(const char *conninfo, Link *link, const char *path, const char *name, Error *reason)
{
    Server server;
    const Author author =
        server_connect(&server, conninfo, link, reason) ? ask_server(&server, path, name, reason) : AUTHOR_UNKNOWN;
    server_close(&server);
    if (author == AUTHOR_SOURCE)
        *reason = (Error){0};
    if (author != AUTHOR_UNKNOWN)
        return author;
    reason->kind = ERROR_TRANSIENT;
    reason->system_code = 0;
    error_prefix(reason, "log \"%s\" may be a restored copy's, and the source cannot be asked", name);
    error_hint(reason,
               "Start the source, and shipping goes on. If it is gone, and no copy of it has archived here, get that "
               "log from the archive and run `placer-ship push --force` on it.");
    return author;
}
