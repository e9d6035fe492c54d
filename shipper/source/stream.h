/* The log being written, by physical replication with no slot.
 *
 * It never holds up a commit: it reports no flush position, so no server can choose it as a synchronous standby. Nor a
 * shutdown, which waits until every replica has read all: it confirms what it has read at once, and its owner hangs up
 * when it is behind or busy. A server that is shutting down lets nobody back in. */
#pragma once

#include "shipper/source/server.h"

/* A zeroed Stream is closed. */
typedef struct {
    Server server;
    ServerIdentity identity; /* of the server that it last connected to */
    bool copying;
    uint32_t timeline;
    Scn position; /* of the first pending byte */
    Buffer received;
    size_t taken;  /* of those */
    bool has_more; /* the last read stopped for want of room, so poll() may not tell of the rest */
    Scn server_end;
    int64_t read_at;
    int64_t caught_up_at;
    int64_t heard_at;
    int64_t confirmed_at;
} Stream;

/* Connects first if need be. Not while copying. */
MUST_CHECK bool stream_identify(Stream *stream, const char *conninfo, Link *link, ServerState *state, Error *error);
MUST_CHECK bool stream_fetch_history(Stream *stream, uint32_t timeline, Buffer *text, Error *error);
MUST_CHECK bool stream_start(Stream *stream, uint32_t timeline, Scn scn, Error *error);

/* Takes what has come, without waiting, until about `room` bytes are pending. At the end of the server's timeline or
 * life it hangs up. If the server no longer has the log, error->system_code is ENOENT. */
MUST_CHECK bool stream_read(Stream *stream, size_t room, Error *error);
size_t stream_pending(const Stream *stream);
/* The next size pending bytes, borrowed until the next read. */
const uint8_t *stream_take(Stream *stream, size_t size);
/* -1 unless copying. */
int stream_descriptor(const Stream *stream);

/* Keeps what is pending. */
void stream_hang_up(Stream *stream);
void stream_close(Stream *stream);
