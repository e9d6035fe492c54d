/* An object's definition, as docs/definitions.md describes it, made from the logical layer as it stands. */
#pragma once

#include "dict/catalog/database.h"

typedef struct {
    Catalog catalog;
    uint32_t oid;
} ObjectId;

/* These numbers are stored. */
typedef enum {
    DEFINITION_NONE,
    DEFINITION_SCHEMA,
    DEFINITION_EXTENSION,
    DEFINITION_TYPE,
    DEFINITION_TABLE,
    DEFINITION_SEQUENCE,
    DEFINITION_CONSTRAINT,
    DEFINITION_INDEX,
    DEFINITION_VIEW,
    DEFINITION_FUNCTION,
    DEFINITION_TRIGGER,
    DEFINITION_RULE,
    DEFINITION_POLICY,
    DEFINITION_KIND_COUNT,
} DefinitionKind;

typedef struct {
    DefinitionKind kind;
    json_t *tree; /* NULL with DEFINITION_NONE */
} Definition;

const char *definition_kind_name(DefinitionKind kind);
/* Whether the rows of a catalog are objects with definitions. */
bool define_covers(Catalog catalog);
/* False for an object that the system made. Quick. */
bool define_is_users(ObjectId object);
/* DEFINITION_NONE if there is no such object, or it is one that never appears. The caller owns the tree. */
Definition define_object(Database *database, ObjectId object);
