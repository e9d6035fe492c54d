/* Calls of the target's own functions, f(op text, old jsonb, new jsonb), for `handler` and `conflict … call`. */
#pragma once

#include "apply/postgres/settings.h"
#include "apply/postgres/write/change.h"
#include "apply/postgres/write/session.h"

/* Finds every function that the settings name, and fills in its schema. Call it outside a transaction. */
MUST_CHECK bool handlers_look_up(PGconn *target, ApplySettings *settings, Error *error);
/* NULL if the message is for no handler. */
const Action *handler_of_message(const ApplySettings *settings, const Entry *message);

/* These only send the call: see session_send(). */
MUST_CHECK bool handler_call(Session *session, const FunctionName *function, const char *operation,
                             const char *old_json, const char *new_json, Error *error);
MUST_CHECK bool handler_call_on_row(Session *session, const FunctionName *function, const Change *change, Error *error);
MUST_CHECK bool handler_call_on_message(Session *session, const ApplySettings *settings, const Entry *message,
                                        Error *error);
