/* Writes a net effect with COPY and with statements that take many rows each. */
#pragma once

#include "apply/postgres/write/net.h"

/* These empty what they wrote. Some results may still be pending in the session. */
MUST_CHECK bool sets_write_table(NetTable *table, Statement *statement, Session *session, Error *error);
MUST_CHECK bool sets_write(Net *net, Statement *statement, Session *session, Error *error);
