/* The stored definitions: each object's present one, which DDL is measured against, and those that it replaced. */
#pragma once

#include "common/json/encoded.h"
#include "dict/define/define.h"

typedef struct {
    Definition definition;
    Scn since; /* the commit that made it, or the end of the build */
    Scn until; /* the commit that replaced it; 0 for a present one */
} Version;

/* Its kind is DEFINITION_NONE if there is none. The caller owns the tree. */
Version versions_present(Database *database, ObjectId object);
/* The same for a table, undecoded and borrowed from the store. It is missing if the object is no table. */
Encoded versions_present_table(Database *database, uint32_t oid);
/* Defines the object anew and stores that. If it differs, the result is true and the caller owns both trees. */
bool versions_refresh(Database *database, ObjectId object, Scn scn, Definition *before, Definition *after);
/* Defines every object of a database that has just been loaded. */
void versions_define_all(Database *database, Scn scn);
/* Ends every present definition. */
void versions_end_all(Database *database, Scn scn);
/* Drops those that were replaced at or before scn, and returns their number. */
uint64_t versions_prune(Database *database, Scn scn);

/* The objects whose present definitions name the one with this OID. */
Scan versions_mentions_of(const Database *database, uint32_t oid);
bool versions_next_mention(Database *database, Scan *scan, ObjectId *object);

/* Visits every version, present or past, of the objects in a catalog. The tree is borrowed. */
typedef void VersionVisitor(void *context, const Version *version);
void versions_visit(Database *database, Catalog catalog, VersionVisitor *visit, void *context);

/* Adds what rules need and a definition lacks: the "catalog", and the "labels" of enum columns, by which conditions
 * order them. ADD VALUE leaves a table's definition alone. */
void versions_complete_table(Database *database, json_t *table);
