/* The system catalogs that a build copies and the dictionary follows. Passwords are hidden: see page.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These numbers are stored. */
typedef enum {
    PG_CLASS,
    PG_ATTRIBUTE,
    PG_TYPE,
    PG_NAMESPACE,
    PG_ENUM,
    PG_RANGE,
    PG_INHERITS,
    PG_PARTITIONED_TABLE,
    PG_INDEX,
    PG_CONSTRAINT,
    PG_ATTRDEF,
    PG_SEQUENCE,
    PG_DEPEND,
    PG_EXTENSION,
    PG_COLLATION,
    PG_AM,
    PG_OPCLASS,
    PG_OPERATOR,
    PG_PROC,
    PG_TRIGGER,
    PG_REWRITE,
    PG_POLICY,
    PG_TS_CONFIG,
    PG_TS_DICT,
    PG_DATABASE,
    PG_REPLICATION_ORIGIN,
    PG_AUTHID,
    CATALOG_COUNT,
} Catalog;

typedef struct {
    const char *name; /* in schema pg_catalog */
    uint32_t oid;     /* the same in every supported version */
    bool shared;      /* by all databases */
} CatalogInfo;

extern const CatalogInfo CATALOGS[CATALOG_COUNT];

/* CATALOG_COUNT if it is not one of these. */
Catalog catalog_by_oid(uint32_t oid);
