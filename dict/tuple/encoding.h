/* Text in a server encoding as UTF-8, with the same result as the server's own conversion. One thread per Encoding. */
#pragma once

#include "common/base/buffer.h"

typedef struct Encoding Encoding;

/* Numbers in pg_database.encoding. */
enum {
    ENCODING_UTF8 = 6,
};

/* Fails with ERROR_UNSUPPORTED for a number that is no server encoding. */
MUST_CHECK bool encoding_open(int number, Encoding **encoding, Error *error);
void encoding_close(Encoding *encoding); /* accepts NULL */

/* Converts, in place, the bytes of text from offset start on. If they have no UTF-8 form, leaves them as they are and
 * returns false. SQL_ASCII text has one if it is valid UTF-8 already. */
bool encoding_convert(Encoding *encoding, Buffer *text, size_t start);
/* A name as UTF-8, or as it is if it has no such form. Valid until the next call. */
NEVER_NULL const char *encoding_convert_name(Encoding *encoding, const char *name);
