/* One load of one database: what every part of the dictionary knows of it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/pg/oids.h"
#include "dict/dictionary.h"
#include "dict/store/store.h"

enum {
    CATALOG_SCHEMA = 11,
    PUBLIC_SCHEMA = 2200,
    FILE_FILTER_SIZE = 1024,
    GLOBAL_TABLESPACE = 1664,
    CATALOG_MAX_COLUMNS = 48,
    NAME_BYTES = 64,
    ADOPTED_TABLES = 13, /* the books had that many before they had a seal */
};

/* A catalog's columns, as pg_attribute describes them. */
typedef struct {
    Attribute attributes[CATALOG_MAX_COLUMNS];
    size_t count;
    Map by_name; /* keyed by the name's address */
} Layout;

typedef struct {
    CatalogFile file;
    Catalog catalog; /* CATALOG_COUNT for a new shared file that the relation map has not named yet */
    bool mapped;     /* it is the one that the relation map, or the build, last named */
} TrackedFile;

/* Books with no seal, which count since they were there when a dictionary from before seals was first opened. */
typedef struct {
    uint32_t tables[ADOPTED_TABLES];
    size_t count;
    bool is_due; /* the record is such a dictionary's */
} Adopted;

/* For own.c. The maps are keyed by catalog and OID. */
typedef struct {
    uint32_t schema; /* the one that is named "placer", whoever made it; else 0 */
    Map present;
    Map former; /* earlier in this transaction */
    bool is_current;
    bool has_changed; /* in this transaction */
} OwnObjects;

typedef struct TypeCache TypeCache;
typedef struct RelationCache RelationCache;

typedef struct {
    /* Stored. */
    DatabaseInfo info;
    uint32_t load; /* owns its keys; never reused */
    uint32_t tablespace;
    Scn first_scn; /* its definitions are known from here; 0 until it is ready */
    bool removed;  /* only its history is left */
    Adopted adopted;

    Store *store;
    TrackedFile *files;
    size_t file_count;
    size_t file_capacity;
    bool file_filter[FILE_FILTER_SIZE]; /* by file number: false if no such file is tracked */
    Map early_xids;

    /* Once it is ready. */
    Layout layouts[CATALOG_COUNT];
    Arena column_names;
    Renderer *renderer;
    TypeCache *types;
    RelationCache *relations;
    OwnObjects own;
    uint32_t copied_table; /* the one that VACUUM FULL or CLUSTER has just rewritten, in this transaction */
    Map *mentions;         /* while a definition is being made: the OIDs of the objects that it names */
} Database;

/* A record that is not stored yet, with the next load number. */
Database *database_new(Store *store);
void database_save(const Database *database);
/* Starts a scan for database_next(), which gives every load ever made, oldest first, and then NULL. */
Scan database_scan(void);
/* Only the stored members are filled in. The caller frees it. */
Database *database_next(Store *store, Scan *scan);
/* Frees what this folder's code has added to it; the caches must be gone. */
void database_free(Database *database);

/* Notes that the definition being made, if any, changes when this object does. */
void database_mention(Database *database, uint32_t oid);

/* Deletes everything of it but its record and its history. */
void database_erase(Database *database);
