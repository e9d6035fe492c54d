/* Which of a server's errors may be repeated. A message can quote a row's value in any language, with or without
 * quotation marks, so it is judged by where it came from and not by its words. */
#pragma once

#include "common/base/buffer.h"

#include <libpq-fe.h>

/* False only for the kinds of error that speak of names, settings and the server's state, and for libpq's own. */
bool pg_message_may_quote_value(const PGresult *result);
/* What went wrong, and its SQLSTATE. */
void pg_message_add_without_values(Buffer *out, const PGresult *result);
