/* How a program such as pg_dump logs in as an open connection did. Every user of the host can read a command line, so
 * the password goes by the environment, and the secrets that libpq has no variable for by a service file in memory. */
#pragma once

#include "common/pg/connection.h"

typedef struct {
    Buffer conninfo;  /* for the command line */
    int service_file; /* -1 if none is needed */
    char *earlier_password;
    char *earlier_service_file;
} ProgramLogin;

/* conninfo is what the connection was opened with. This changes the environment until program_login_end(), which is
 * not called after a failure. */
MUST_CHECK bool program_login_begin(ProgramLogin *login, PGconn *connection, const char *conninfo, Error *error);
void program_login_end(ProgramLogin *login);
