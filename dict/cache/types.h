/* The catalog's types in the form that the renderer reads, made on demand and forgotten all at once. */
#pragma once

#include "dict/catalog/logical.h"

NEVER_NULL TypeCache *types_new(void);
void types_free(TypeCache *cache); /* accepts NULL */
/* Every Type given so far becomes invalid. */
void types_forget(TypeCache *cache);
/* Whether a type in the cache was made from the rows of this type or relation. */
bool types_use(const TypeCache *cache, uint32_t oid);

/* PostgreSQL can leave a reference to a dropped type behind. That gives a pseudo-type named "???", as it does there. */
NEVER_NULL const Type *types_get(Database *database, uint32_t oid);
/* A relation's columns, dropped ones too, in the arena. */
Attribute *types_attributes(Database *database, uint32_t relation, Arena *arena, size_t *count);
/* One of them. Its name and missing value are borrowed from the row. */
Attribute types_attribute(const Row *row);
