/* A table's definition at one point in the log. It never changes once made: a change makes a new Table.
 *
 * The tree is what the queue stores. These members are read here; the dictionary adds more, for DDL:
 *
 *   {"oid": 16390, "schema": "public", "name": "orders", "kind": "r", "identity": "d",
 *    "parents": [{"schema": "public", "name": "all_orders"}],       partitioned ancestors, nearest first
 *    "columns": [{"name": "id", "number": 1, "type": "integer", "type_oid": 23, "base_type_oid": 23,
 *                 "element_type_oid": 0, "typmod": -1, "not_null": true, "generated": "", "identity": "a",
 *                 "primary_key": true, "replica_key": true, "toastable": false}]} */
#pragma once

#include "common/json/encoded.h"

enum {
    TABLE_MAX_COLUMNS = 1664
};

typedef struct {
    const char *name;
    const char *type;           /* SQL text as format_type() gives it with an empty search_path */
    json_t *labels;             /* of an enum: [{"label"}] in order; else NULL */
    const char *extension_type; /* the name of an extension's base type; else NULL */
    uint32_t type_oid;
    uint32_t base_type_oid;    /* beneath any domains */
    uint32_t element_type_oid; /* of an array, beneath any domains; else 0 */
    uint32_t collation_oid;    /* 0 for that of its type */
    int32_t typmod;
    int16_t number; /* attnum on the source, which survives a rename */
    char generated; /* 0, 's' stored, 'v' virtual */
    char identity;  /* 0, 'a' always, 'd' by default */
    bool primary_key;
    bool replica_key; /* in the index that the log identifies rows by; under FULL, in a usable primary key */
    bool toastable;   /* can be stored out of line, so can arrive as unchanged */
} Column;

typedef struct {
    const char *schema;
    const char *name;
} TableName;

typedef struct Table {
    uint64_t serial; /* unique in this process: key caches by oid, and compare this */
    uint32_t oid;
    const char *schema;
    const char *name;
    char kind;     /* relkind: 'r' table, 'p' partitioned, 'm' materialized view */
    char identity; /* relreplident: 'd' default, 'i' index, 'f' full, 'n' nothing */
    bool has_replica_key;
    bool has_primary_key;
    bool is_reshaped;      /* by a transformation, so its tree has the "source" that it was made from */
    const Column *columns; /* in the source's order, without dropped ones */
    size_t column_count;
    const TableName *parents;
    size_t parent_count;
    /* A tree takes kilobytes, and a process may hold every table. So it stays encoded. */
    Encoded encoded;
    json_t *_Atomic outline; /* see table_tree() */
    Arena arena;
    int references;
} Table;

typedef struct {
    char text[sizeof "4294967295"];
} OidText;

/* An OID as a key in a table's "catalog" (docs/definitions.md). */
OidText oid_key_text(uint32_t oid);

/* The caller keeps tree, and releases the result. */
MUST_CHECK bool table_from_tree(json_t *tree, const Table **table, Error *error);
/* The same, from a copy of the bytes. */
MUST_CHECK bool table_from_encoded(Encoded encoded, const Table **table, Error *error);
/* All but "columns", decoded at the first call and borrowed from the table. Do not change it. */
json_t *table_tree(const Table *table);
/* A holder that outlives the entry in which a table came retains it. Counts are not atomic. */
const Table *table_retain(const Table *table);
void table_release(const Table *table); /* accepts NULL */
/* The same, as map_free() calls it. */
void table_release_value(void *table);
/* An estimate of what all the tables in this process take. */
uint64_t tables_memory_bytes(void);
/* The column's index, or -1. */
int table_column_index(const Table *table, const char *name);
