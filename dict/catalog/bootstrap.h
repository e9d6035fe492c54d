/* The few columns that must be read before the catalogs' layouts are known. Everything else is found by name. */
#pragma once

#include "dict/catalog/database.h"

typedef struct {
    uint32_t oid;
    CatalogFile file; /* its number is the OID where relfilenode is 0, as for the new heap of a mapped catalog */
    bool mapped;
    uint32_t rewrites;
} ClassHead;

typedef struct {
    uint32_t relation;
    const char *name; /* NAME_BYTES of it, perhaps without a NUL */
    int16_t number;
    int16_t length;
    char align;
} AttributeHead;

/* Tuples are in a record's form. These are false if one is malformed. */
MUST_CHECK bool class_head_read(uint32_t major_version, Datum tuple, ClassHead *head);
MUST_CHECK bool attribute_head_read(uint32_t major_version, Datum tuple, AttributeHead *head);

/* The file that a pg_filenode.map gives a catalog; 0 if none. */
uint32_t relation_map_file(Datum map, uint32_t oid);
/* Whether it gives that file to any relation. */
bool relation_map_has_file(Datum map, uint32_t number);
