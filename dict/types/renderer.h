/* Stored values as PostgreSQL's own text: UTC, ISO dates, postgres intervals, shortest floats, hex bytea, C money and
 * an empty search_path. A Renderer serves one database and one thread. Its scratch memory is reused, so rendering
 * allocates nothing once it is warm. Damaged bytes give ERROR_CORRUPT. */
#pragma once

#include "common/queue/entry.h"
#include "dict/tuple/encoding.h"
#include "dict/types/type.h"

typedef struct Renderer Renderer;

/* What the reg* types and aclitem point to. */
typedef enum {
    OBJECT_RELATION,
    OBJECT_TYPE,
    OBJECT_SCHEMA,
    OBJECT_ROLE,
    OBJECT_FUNCTION,
    OBJECT_OPERATOR,
    OBJECT_COLLATION,
    OBJECT_SEARCH_CONFIGURATION,
    OBJECT_SEARCH_DICTIONARY,
} ObjectKind;

/* Borrowed until the value has been rendered, and in the database's own encoding. */
typedef struct {
    const char *schema; /* NULL for a schema or a role */
    const char *name;
    const Type *type;          /* for OBJECT_TYPE, in place of the names */
    const uint32_t *arguments; /* a function's proargtypes; an operator's oprleft and oprright */
    size_t argument_count;
    bool overloaded; /* another function or operator in that schema has the same name */
} ObjectName;

/* *name comes zeroed. False if there is no such object. */
typedef bool ObjectLookup(void *context, ObjectKind kind, uint32_t oid, ObjectName *name);

typedef struct {
    int major_version; /* 14 to 18 */
    int encoding;      /* pg_database.encoding */
    ObjectLookup *lookup;
    void *lookup_context;
} RendererSettings;

/* Fails with ERROR_UNSUPPORTED for a number that is no server encoding. */
MUST_CHECK bool renderer_open(const RendererSettings *settings, Renderer **renderer, Error *error);
void renderer_close(Renderer *renderer); /* accepts NULL */
/* For converting names. The renderer owns it. */
Encoding *renderer_encoding(const Renderer *renderer);

/* Appends one datum, which may be compressed but not out of line. *state is VALUE_TEXT, VALUE_BYTES, VALUE_UNDECODED
 * or, for a null datum, VALUE_NULL. */
MUST_CHECK bool renderer_datum(Renderer *renderer, const Type *type, Datum datum, Buffer *out, ValueState *state,
                               Error *error);
/* The same for the value that rows older than the column have: attribute->missing's one element, or null. */
MUST_CHECK bool renderer_missing(Renderer *renderer, const Attribute *attribute, Buffer *out, ValueState *state,
                                 Error *error);
