#include "shipper/source/stream.h"

#include "common/base/text.h"
#include "common/pg/rows.h"
#include "shipper/source/identity.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CONFIRM_MS = 2000,
    SILENCE_MS = 30000,
};

/* If this process is frozen, the server gives up on it that soon, and can shut down. */
static const char SENDER_TIMEOUT[] = "-c wal_sender_timeout=10s";
static const char UNDEFINED_FILE[] = "58P01";

/* A physical replication connection runs no SQL, and a conninfo with several hosts may lead elsewhere next time. */
static ServerIdentity identify_server(const Stream *stream, const char *conninfo)
{
    const ServerIdentity reached = identity_of_address(stream->server.connection);
    Server server;
    Error ignored = {0};
    const ServerIdentity asked =
        server_connect(&server, conninfo, stream->server.link, &ignored) ? identity_ask(&server) : reached;
    server_close(&server);
    return text_equal(asked.address, reached.address) ? asked : reached;
}

static bool connect_stream(Stream *stream, const char *conninfo, Link *link, Error *error)
{
    char *own = pg_conninfo_value(conninfo, "options");
    char *options = string_format("%s %s", SENDER_TIMEOUT, own ? own : "");
    char *with_options = pg_conninfo_with(conninfo, "options", options);
    char *named = pg_conninfo_with(with_options, "fallback_application_name", "placer-ship");
    stream->server.link = link;
    const bool connected = pg_connect_replication(named, "source", &stream->server.connection, error);
    if (connected)
        stream->identity = identify_server(stream, conninfo);
    free(named);
    free(with_options);
    free(options);
    free(own);
    return connected ||
           error_hint(error, "For live = on the source must be running, the role needs ALTER ROLE ... REPLICATION, "
                             "pg_hba.conf a line for \"replication\", and max_wal_senders a free place.");
}

static PGresult *command(Stream *stream, const char *text, int columns, Error *error)
{
    PGresult *result = server_query(&stream->server, text, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (result && (columns == 0 ? PQresultStatus(result) == PGRES_COPY_BOTH
                                : PQntuples(result) == 1 && PQnfields(result) >= columns))
        return result;
    if (result)
        error_set(error, ERROR_TRANSIENT, NULL, "the answer was not the usual one");
    error_prefix(error, "the source did not follow \"%s\"", text);
    PQclear(result);
    stream_hang_up(stream);
    return NULL;
}

bool stream_identify(Stream *stream, const char *conninfo, Link *link, ServerState *state, Error *error)
{
    *state = (ServerState){0};
    /* A connection that was kept may have been ended since. */
    Error ignored = {0};
    PGresult *result = stream->server.connection ? command(stream, "IDENTIFY_SYSTEM", 3, &ignored) : NULL;
    if (!result &&
        (!connect_stream(stream, conninfo, link, error) || !(result = command(stream, "IDENTIFY_SYSTEM", 3, error))))
        return false;
    *state = (ServerState){
        .system_id = strtoull(PQgetvalue(result, 0, 0), NULL, 10),
        .timeline = (uint32_t)pg_int(result, 0, 1),
        .primary = !text_equal(PQparameterStatus(stream->server.connection, "in_hot_standby"), "on"),
        .end = pg_scn(result, 0, 2),
        .identity = stream->identity,
    };
    PQclear(result);
    return true;
}

bool stream_fetch_history(Stream *stream, uint32_t timeline, Buffer *text, Error *error)
{
    char request[64];
    snprintf(request, sizeof request, "TIMELINE_HISTORY %u", timeline);
    PGresult *result = command(stream, request, 2, error);
    if (!result)
        return false;
    buffer_add(text, PQgetvalue(result, 0, 1), (size_t)PQgetlength(result, 0, 1));
    PQclear(result);
    return true;
}

bool stream_start(Stream *stream, uint32_t timeline, Scn scn, Error *error)
{
    char request[96];
    snprintf(request, sizeof request, "START_REPLICATION PHYSICAL %s TIMELINE %u", scn_text(scn).text, timeline);
    PGresult *result = command(stream, request, 0, error);
    if (!result)
        return false;
    PQclear(result);
    buffer_clear(&stream->received);
    stream->taken = 0;
    stream->copying = true;
    stream->timeline = timeline;
    stream->position = stream->server_end = scn;
    stream->read_at = stream->caught_up_at = stream->heard_at = stream->confirmed_at = clock_ms();
    return true;
}

size_t stream_pending(const Stream *stream)
{
    return stream->received.size - stream->taken;
}

static Scn received_end(const Stream *stream)
{
    return stream->position + stream_pending(stream);
}

static bool fail_lost(Stream *stream, const PGresult *result, Error *error)
{
    pg_error(stream->server.connection, result, error);
    error->kind = ERROR_TRANSIENT;
    if (text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), UNDEFINED_FILE))
        error->system_code = ENOENT;
    stream_hang_up(stream);
    return error_prefix(error, "the stream from the source has ended");
}

/* Written, flushed, applied, the time, and whether to answer. An idle server says nothing unless it is asked. */
static bool confirm(Stream *stream, Error *error)
{
    uint8_t update[1 + 4 * sizeof(uint64_t) + 1] = {'r'};
    const uint64_t written = htobe64(received_end(stream));
    const uint64_t time = htobe64((uint64_t)(clock_now() - POSTGRES_EPOCH));
    memcpy(update + 1, &written, sizeof written);
    memcpy(update + 1 + 3 * sizeof(uint64_t), &time, sizeof time);
    stream->confirmed_at = clock_ms();
    update[sizeof update - 1] = stream->confirmed_at - stream->heard_at >= CONFIRM_MS;
    PGconn *connection = stream->server.connection;
    return (PQputCopyData(connection, (const char *)update, sizeof update) > 0 && PQflush(connection) == 0) ||
           fail_lost(stream, NULL, error);
}

static bool take_message(Stream *stream, Cursor message, Error *error)
{
    const uint8_t kind = cursor_u8(&message);
    const Scn start = kind == 'w' ? be64toh(cursor_u64(&message)) : received_end(stream);
    const Scn server_end = be64toh(cursor_u64(&message));
    cursor_u64(&message); /* the server's clock */
    const bool wants_answer = kind == 'k' && cursor_u8(&message);
    if (message.overrun || (kind != 'w' && kind != 'k') || start != received_end(stream)) {
        stream_hang_up(stream);
        return error_set(error, ERROR_TRANSIENT, NULL, "the source sent a malformed message in its stream");
    }
    if (kind == 'w')
        buffer_add(&stream->received, message.next, message.left);
    stream->server_end = scn_max(server_end, stream->server_end);
    stream->heard_at = stream->read_at;
    return !wants_answer || confirm(stream, error);
}

static bool take_end(Stream *stream, Error *error)
{
    PGresult *result = PQgetResult(stream->server.connection);
    const ExecStatusType status = PQresultStatus(result);
    const bool orderly = status == PGRES_COPY_IN || status == PGRES_COMMAND_OK || fail_lost(stream, result, error);
    PQclear(result);
    stream_hang_up(stream);
    return orderly;
}

static void drop_taken(Stream *stream)
{
    const size_t pending = stream_pending(stream);
    if (stream->taken == 0 || stream->taken < pending)
        return;
    memmove(stream->received.data, stream->received.data + stream->taken, pending);
    stream->received.size = pending;
    stream->taken = 0;
}

static bool take_messages(Stream *stream, size_t room, Error *error)
{
    PGconn *connection = stream->server.connection;
    for (bool asked_socket = false; stream_pending(stream) < room;) {
        char *message = NULL;
        const int size = PQgetCopyData(connection, &message, true);
        if (size < 0)
            return size == -1 ? take_end(stream, error) : fail_lost(stream, NULL, error);
        if (size == 0 && asked_socket)
            break;
        if (size == 0) {
            asked_socket = true;
            if (!PQconsumeInput(connection))
                return fail_lost(stream, NULL, error);
            continue;
        }
        const bool taken = take_message(stream, cursor_over(message, (size_t)size), error);
        PQfreemem(message);
        if (!taken)
            return false;
        asked_socket = received_end(stream) >= stream->server_end;
    }
    return true;
}

bool stream_read(Stream *stream, size_t room, Error *error)
{
    if (!stream->copying)
        return true;
    const int64_t now = stream->read_at = clock_ms();
    drop_taken(stream);
    if (!take_messages(stream, room, error))
        return false;
    if (!stream->copying)
        return true;
    stream->has_more = stream_pending(stream) >= room;
    if (received_end(stream) >= stream->server_end && !stream->has_more)
        stream->caught_up_at = now;
    if (now - stream->heard_at > SILENCE_MS) {
        stream_hang_up(stream);
        return error_set(error, ERROR_TRANSIENT, "Check the load on the source.", "the source has been silent for %s",
                         duration_text(SILENCE_MS).text);
    }
    return now - stream->confirmed_at < CONFIRM_MS || confirm(stream, error);
}

const uint8_t *stream_take(Stream *stream, size_t size)
{
    const uint8_t *bytes = stream->received.data + stream->taken;
    stream->taken += size;
    stream->position += size;
    return bytes;
}

int stream_descriptor(const Stream *stream)
{
    return stream->copying ? PQsocket(stream->server.connection) : -1;
}

void stream_hang_up(Stream *stream)
{
    server_close(&stream->server);
    stream->copying = false;
}

void stream_close(Stream *stream)
{
    stream_hang_up(stream);
    buffer_free(&stream->received);
    *stream = (Stream){0};
}
