/* The optional event trigger, which adds to the log the server's own text for what the dictionary cannot render. */
#pragma once

#include "common/pg/connection.h"

/* Both need a superuser, work in one transaction, and may be repeated. Installing again brings it up to date. */
MUST_CHECK bool ddl_trigger_install(PGconn *source, Error *error);
/* *found tells whether there was one. */
MUST_CHECK bool ddl_trigger_remove(PGconn *source, bool *found, Error *error);
