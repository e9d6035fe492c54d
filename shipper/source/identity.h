/* What tells a server from a copy of it, and its logs from a copy's. */
#pragma once

#include "shipper/source/server.h"

/* The address alone, of any kind of connection. */
ServerIdentity identity_of_address(PGconn *connection);
/* What the role may not read stays zero. */
ServerIdentity identity_ask(const Server *server);
/* The least time for which a primary has been on that timeline or one that descends from it; 0 if it cannot say. */
int64_t identity_timeline_age_ms(const char *conninfo, Link *link, uint32_t timeline);

typedef enum {
    AUTHOR_SOURCE,
    AUTHOR_OTHER,   /* the source has other records under that name, or has yet to finish that log */
    AUTHOR_UNKNOWN, /* the server is down, or is a standby that is behind */
} Author;

/* Who wrote an archived log. Unless it was the source, *reason says why the file is held back. */
Author identity_find_author(const char *conninfo, Link *link, const char *path, const char *name, Error *reason);
/* The reason for a file that is there before the primary has finished that log. Returns false. */
bool identity_refuse_early_log(const char *name, Error *reason);
