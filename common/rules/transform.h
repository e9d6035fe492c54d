/*   rename schema [database.]schema to NAME
 *   rename table [database.]schema.table to [schema.]NAME
 *   rename column PATTERN.column to NAME
 *   drop column PATTERN.column
 *   keep column PATTERN.column
 *   add column PATTERN.column [TYPE] as CONSTANT | commit_time | scn | xid | operation */
#pragma once

#include "common/rules/plan.h"

typedef enum {
    TRANSFORM_RENAME_SCHEMA,
    TRANSFORM_RENAME_TABLE,
    TRANSFORM_RENAME_COLUMN,
    TRANSFORM_DROP_COLUMN,
    TRANSFORM_KEEP_COLUMN, /* although it is made from a dropped one */
    TRANSFORM_ADD_COLUMN,
} TransformKind;

typedef struct {
    const char *name; /* as format_type() gives it */
    uint32_t oid;
} AddedType;

typedef struct {
    TransformKind kind;
    Pattern pattern;
    Glob column;
    const char *schema; /* where a table goes; NULL if it stays */
    const char *name;   /* the new name, or the added column's */
    const AddedType *type;
    PlannedColumn added;
    const char *location;
} Transform;

/* Whether it is about columns that the source has. */
static inline bool transform_names_columns(const Transform *transform)
{
    return transform->kind >= TRANSFORM_RENAME_COLUMN && transform->kind <= TRANSFORM_KEEP_COLUMN;
}

/* Reads to the end of the line. */
MUST_CHECK bool transform_parse(Scanner *scanner, Transform *transform, Error *error);
