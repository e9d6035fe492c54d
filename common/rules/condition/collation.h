/* How the source compares text, from a table's "catalog" (docs/definitions.md). */
#pragma once

#include "common/queue/table.h"

typedef enum {
    FOLDING_OTHER,  /* by rules that only the source has, such as Turkish ones */
    FOLDING_ASCII,  /* A to Z and nothing else */
    FOLDING_BYTES,  /* a byte for a byte, so that none beyond ASCII comes into it */
    FOLDING_SIMPLE, /* Unicode's, a character for a character */
    FOLDING_FULL,   /* Unicode's, where a character may become two */
} Folding;

typedef struct {
    uint32_t oid;  /* 0 if the catalog does not say which it is */
    bool is_known; /* if not, the flags are false unless they hold for every collation that it could be */
    bool equals_by_bytes;
    bool orders_by_bytes;
    Folding folding;
} Collation;

typedef enum {
    CHARSET_UNKNOWN,
    CHARSET_UTF8,
    CHARSET_BYTES,  /* SQL_ASCII: a character is a byte, and nothing is converted */
    CHARSET_LATIN1, /* converted, and ordered as UTF-8 is */
    CHARSET_SINGLE_BYTE,
    CHARSET_MULTIBYTE,
    CHARSET_COMPOSED, /* multibyte, and one of its characters may be two of Unicode's */
} Charset;

static inline bool charset_is_converted(Charset charset)
{
    return charset >= CHARSET_LATIN1;
}

/* catalog may be NULL in all of these. */
Charset charset_of(const json_t *catalog);
Collation collation_numbered(const json_t *catalog, uint32_t oid);
/* That of the column's value as text, so the default one if its type has none. */
uint32_t collation_oid_of(const json_t *catalog, const Column *column);
/* The catalog's entry for the column's type, or NULL. */
const json_t *type_entry_of(const json_t *catalog, const Column *column);

/* Appends the text in lower case. Beyond ASCII, that is only right for comparing it with ASCII. */
void folding_add_lower(Folding folding, const char *text, size_t size, Buffer *out);
