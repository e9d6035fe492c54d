/* SQL on the source. A smart shutdown waits for such connections, so none is kept open for long. */
#pragma once

#include "common/base/buffer.h"
#include "common/pg/connection.h"
#include "common/wal/segment.h"
#include "common/wire/link.h"
#include "common/wire/news.h"

enum {
    SERVER_ANSWER_MS = 15000, /* for a query that takes no time on a server that works */
    SERVER_NO_DEADLINE = 0,
};

/* A zeroed ServerState is that of a server that could not be reached. */
typedef struct {
    uint64_t system_id;
    uint32_t timeline;
    bool primary;
    Scn end;                /* of what it has flushed */
    SegmentName archived;   /* the last file that its archiver has handed over, if known */
    uint64_t snapshot_hash; /* changes when a transaction that wrote ends; 0 if not known */
    ServerIdentity identity;
} ServerState;

/* A connection, and the link to keep alive while it is waited on, which may be NULL. */
typedef struct {
    PGconn *connection;
    Link *link;
} Server;

MUST_CHECK bool server_connect(Server *server, const char *conninfo, Link *link, Error *error);
void server_close(Server *server);

/* NULL on failure. A stop request ends the wait. */
MUST_CHECK PGresult *server_query(const Server *server, const char *sql, PgParameters parameters, int64_t deadline_ms,
                                  Error *error);
MUST_CHECK bool server_run(const Server *server, const char *sql, int64_t deadline_ms, Error *error);
/* Appends up to size bytes of a file in the data folder. A missing file leaves ENOENT in error->system_code. */
MUST_CHECK bool server_read_file(const Server *server, const char *path, uint64_t offset, size_t size, Buffer *out,
                                 Error *error);
MUST_CHECK bool server_copy_file(const Server *server, const char *path, const char *destination, Error *error);

MUST_CHECK bool server_probe(const Server *server, ServerState *state, Error *error);
/* What a receiver is told of a server that has just been probed. */
AgentNews server_news(const ServerState *state);
/* Connects for a probe alone. */
MUST_CHECK bool server_look_at(const char *conninfo, Link *link, ServerState *state, Error *error);
/* Closes the current log, unless it is empty. *end is where the last closed one's records end. */
MUST_CHECK bool server_switch_log(const Server *server, Scn *end, Error *error);
