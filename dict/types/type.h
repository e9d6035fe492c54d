/* A data type as the catalog describes it, with every type that it refers to resolved. The dictionary fills these in
 * and owns them; nothing here allocates or changes one. Names and labels are in the database's own encoding. */
#pragma once

#include "common/base/buffer.h"

typedef struct Type Type;

/* Stored bytes, at any alignment. A variable-length datum includes its header unless a function says otherwise. */
typedef struct {
    const uint8_t *bytes; /* NULL for SQL's null */
    size_t size;
} Datum;

enum {
    LENGTH_VARLENA = -1,
    LENGTH_CSTRING = -2,
};

/* One row of pg_attribute with attnum > 0. Lists of them are in attnum order and include the dropped ones. */
typedef struct {
    const char *name;
    const Type *type; /* NULL if dropped; tuple_deform() does not read it */
    int16_t length;   /* attlen */
    char align;       /* attalign: 'c', 's', 'i' or 'd' */
    bool dropped;
    Datum missing; /* attmissingval as stored (an array of one element) if atthasmissing; else zeroed */
} Attribute;

typedef struct {
    uint32_t oid;
    const char *label;
} EnumLabel;

struct Type {
    uint32_t oid;
    const char *schema;
    const char *name; /* typname; an extension's base type is known by it */
    char kind;      /* typtype: 'b' base, 'c' composite, 'd' domain, 'e' enum, 'r' range, 'm' multirange, 'p' pseudo */
    int16_t length; /* typlen */
    char align;     /* typalign */
    char storage;   /* typstorage */
    /* A domain's typbasetype, a range's rngsubtype, a multirange's range type, or typelem if length is LENGTH_VARLENA
     * (an array, int2vector or oidvector). Otherwise NULL. */
    const Type *inner;
    const Attribute *attributes; /* of a composite */
    size_t attribute_count;
    const EnumLabel *labels; /* of an enum, sorted by oid */
    size_t label_count;
};

/* The type beneath any domains. */
static inline const Type *type_base(const Type *type)
{
    while (type->kind == 'd')
        type = type->inner;
    return type;
}

/* The element type of an array, or NULL. int2vector and oidvector are not arrays here. */
static inline const Type *type_element(const Type *type)
{
    return type->kind == 'b' && type->storage != 'p' ? type->inner : NULL;
}

/* Appends what format_type(oid, typmod) gives with an empty search_path. */
void type_format(const Type *type, int32_t typmod, Buffer *out);
/* Appends what quote_ident() gives. */
void identifier_add(Buffer *out, const char *name);
