/* A type for each decoder, as the dictionary would describe it. */
#pragma once

#include "dict/types/renderer.h"

enum {
    SAMPLE_ATTRIBUTE_COUNT = 5
};

/* id int4, a dropped int8, body text, tags text[], doc jsonb */
extern const Attribute SAMPLE_ATTRIBUTES[SAMPLE_ATTRIBUTE_COUNT];

/* These two give NULL if there is no such type. */
const Type *sample_type_at(size_t index);
const Type *sample_type(const char *name);

/* For version 18. Objects with an OID under 100 exist. NULL for a number that is no encoding. */
Renderer *sample_renderer(int encoding);
/* Copies a value to storage, behind a header if its type has one. */
Datum sample_datum(const Type *type, const void *payload, size_t size, Buffer *storage);
