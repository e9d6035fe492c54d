/* libpq's connection strings. */
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

/* Appends one keyword, with its value quoted as needed. */
void pg_conninfo_add(Buffer *out, const char *keyword, const char *value);
/* The same conninfo with one keyword set, or removed if value is NULL. The caller frees it; NULL if it is malformed. */
char *pg_conninfo_with(const char *conninfo, const char *keyword, const char *value);
/* One keyword's value, which the caller frees; NULL if it is not set. */
char *pg_conninfo_value(const char *conninfo, const char *keyword);
/* Checks the syntax without repeating the text, which may hold a password. */
MUST_CHECK bool pg_conninfo_check(const char *conninfo, Error *error);

/* A password, passphrase or key, which must reach no command line, log or report. */
bool pg_keyword_is_secret(const char *keyword);
/* The first such keyword that conninfo sets, or "". conninfo may be NULL. */
ShortText pg_conninfo_secret(const char *conninfo);
