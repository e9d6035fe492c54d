/* What the target's catalog says about the tables that changes go to. Columns are matched by name. */
#pragma once

#include "apply/postgres/settings.h"
#include "apply/postgres/write/binary.h"
#include "apply/postgres/write/clearance.h"
#include "apply/postgres/write/session.h"
#include "common/queue/entry.h"

/* Names and types are SQL. */
typedef struct {
    const char *name;
    const char *type;        /* beneath any domains and with no length, so that a value too long is refused, not cut */
    const char *sized_type;  /* with its length or precision */
    const char *array_type;  /* NULL if it is an array itself, or has none */
    const char *operators;   /* the schema of its comparisons */
    BinaryForm *binary_form; /* NULL if it goes only as text */
    uint32_t type_oid;
    char delimiter;
    bool written; /* false if the target generates it */
    bool is_domain;
    bool always_identity; /* an UPDATE cannot assign it */
    bool has_equality;
} TargetColumn;

typedef struct {
    const Action *handler;
    const Action *resolver;
} Actions;

typedef struct {
    const char *name;      /* SQL */
    const char *only_name; /* the same, without inheritance children */
    TargetColumn *columns; /* one for each of the source's */
    size_t written_count;
    const char **own_columns; /* those that the source lacks, and that an INSERT can set */
    size_t own_count;
    Actions on[3]; /* insert, update, delete */
    Clearance *clearance;

    bool partitioned;
    bool indexed;
    bool unique_key;    /* an index keeps the replica key unique at all times */
    bool exact_key;     /* two keys are equal only if their texts are */
    bool other_uniques; /* rows with different keys can collide */
    bool reacts;        /* triggers or rules fire even for a replica, and so must see each change */
    bool foreign_keys;  /* to it or from it */
    bool takes_bytes;   /* the database is SQL_ASCII */

    uint64_t serial; /* private from here on */
    uint64_t signature;
    Arena arena;
} TargetTable;

typedef struct {
    const ApplySettings *settings;
    Session *session;
    Map tables; /* by the source's oid */
} Catalog;

/* NULL if the table has not been looked up with this definition. */
const TargetTable *catalog_cached(Catalog *catalog, const Table *table);
/* NULL on failure. A look-up frees what was known of the table under an earlier definition. */
MUST_CHECK const TargetTable *catalog_find(Catalog *catalog, const Table *table, Error *error);
void catalog_forget(Catalog *catalog);

/* A reloaded row is no change of the application's, so it has no actions. */
static inline Actions target_actions(const TargetTable *target, EntryKind kind)
{
    return kind == ENTRY_RELOAD ? (Actions){0} : target->on[kind - ENTRY_INSERT];
}
