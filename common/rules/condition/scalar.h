/* Values read from their text, so that they compare as their SQL types do. */
#pragma once

#include "common/base/arena.h"
#include "common/queue/table.h"

typedef enum {
    SCALAR_NONE, /* a type that conditions can only test for null; for a constant, no type yet */
    SCALAR_DECIMAL,
    SCALAR_REAL,
    SCALAR_DOUBLE,
    SCALAR_TEXT,
    SCALAR_VARYING,
    SCALAR_NAME,
    SCALAR_PADDED,   /* char(n): trailing spaces do not count */
    SCALAR_CASELESS, /* citext */
    SCALAR_LABEL,    /* an enum, "char" or ltree: equal if its text is; only an enum is ordered */
    SCALAR_BOOLEAN,
    SCALAR_UUID,
    SCALAR_BYTES,
    SCALAR_MONEY,
    SCALAR_ADDRESS,
    SCALAR_DATE,
    SCALAR_TIMESTAMP,
    SCALAR_TIMESTAMPTZ,
    SCALAR_TIME,
    SCALAR_TIMETZ,
    SCALAR_INTERVAL,
} ScalarKind;

/* PostgreSQL's dates reach further than 64 bits of microseconds do. An arena aligns to only 8 bytes. */
typedef __int128 Wide __attribute__((aligned(8)));

typedef struct {
    const char *text; /* the text itself, or a decimal's digits from the first that is not zero */
    size_t size;
    Wide order;        /* a decimal's class and sign, or the whole value of any other short type */
    int64_t magnitude; /* the power of ten of a decimal's first digit */
    double real;
} Scalar;

static inline uint32_t column_base_type(const Column *column)
{
    return column->base_type_oid ? column->base_type_oid : column->type_oid;
}

ScalarKind scalar_kind_of(const Column *column);
/* Whether a condition may put ::text after it, which then gives the text that the queue holds. */
bool column_casts_to_text(const Column *column);
/* For a constant's cast; SCALAR_NONE if the name is not known. */
ScalarKind scalar_kind_named(const char *type);
const char *scalar_sql_type(ScalarKind kind);
bool scalar_kinds_compare(ScalarKind left, ScalarKind right);

static inline bool scalar_is_text(ScalarKind kind)
{
    return kind >= SCALAR_TEXT && kind <= SCALAR_LABEL;
}

static inline bool scalar_is_float(ScalarKind kind)
{
    return kind == SCALAR_REAL || kind == SCALAR_DOUBLE;
}

/* False if the text is not of that kind. The result may borrow the text. */
bool scalar_read(ScalarKind kind, const char *text, size_t size, Scalar *scalar);
/* Negative, zero or positive. Both must be floats, or neither. citext must be in lower case. */
int scalar_compare(ScalarKind kind, const Scalar *left, const Scalar *right);
