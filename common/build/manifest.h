/* A build is one database's catalog files, copied in backup mode. Its folder holds:
 *
 *   manifest.json     written last, with a checksum of each copied file
 *   OID, OID.1, ...   the main fork of each of CATALOGS as it was read, named by the catalog's OID
 *   pg_xact/0000 ...  every file of pg_xact, copied after the catalogs
 *   logs/             for a home that serves another cluster, this one's log up to the build's end */
#pragma once

#include "common/build/catalogs.h"
#include "common/io/file.h"
#include "common/json/tree.h"

enum {
    BUILD_FORMAT_VERSION = 1,
    /* A name of 63 bytes can grow this much in UTF-8. */
    DATABASE_NAME_SIZE = 256,
};

typedef struct {
    uint32_t tablespace; /* pg_class.reltablespace: 0 for the database's own, 1664 for a shared catalog */
    uint32_t number;     /* pg_relation_filenode() */
} CatalogFile;

typedef struct {
    uint64_t system_id;
    uint32_t timeline;
    uint32_t server_version; /* server_version_num */
    uint32_t segment_size;
    char database[DATABASE_NAME_SIZE];
    uint32_t database_oid;
    uint32_t tablespace; /* pg_database.dattablespace */
    uint32_t encoding;   /* pg_database.encoding */
    Scn start_scn;       /* the backup's redo point */
    Scn end_scn;         /* from here on the copy is consistent */
    uint64_t fence_xid;  /* transactions from this one on are whole; 0 from a standby, where the miner works it out */
    uint32_t frozen_xid; /* the oldest relfrozenxid of a catalog; after pg_upgrade, the old cluster's next xid */
    Timestamp time;
    CatalogFile files[CATALOG_COUNT];
} Manifest;

Path build_catalog_path(const char *folder, Catalog catalog, uint32_t segment);
Path build_xact_folder(const char *folder);

/* The caller owns the tree. */
json_t *manifest_to_tree(const Manifest *manifest);
/* Checks every member, so the tree may come from a peer. */
MUST_CHECK bool manifest_from_tree(const json_t *tree, Manifest *manifest, Error *error);
MUST_CHECK bool manifest_save(const char *folder, const Manifest *manifest, Error *error);
MUST_CHECK bool manifest_load(const char *folder, Manifest *manifest, Error *error);
/* Fails if a copied file is damaged or gone. A folder with no checksums, such as a base backup, passes. */
MUST_CHECK bool manifest_check_files(const char *folder, Error *error);
