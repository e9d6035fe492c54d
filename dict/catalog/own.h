/* Placer's own objects in a captured database, by the rule in common/pg/own_objects.h. The last two functions also
 * take in pg_repack's working objects (common/pg/repack.h). */
#pragma once

#include "dict/catalog/row.h"

/* Once the logical layer is complete. */
void own_open(Database *database);
/* Before each change to the logical layer. Either row may be NULL. True if the answers below may change. */
bool own_follow(const Row *old_row, const Row *new_row);
/* Between transactions. */
void own_forget_former(Database *database);

bool own_has(Database *database, Catalog catalog, uint32_t oid);
/* For a row of pg_class: one of the tables, or the sequence of one. */
bool own_has_relation(const Row *relation);
/* Removes from an array of this transaction's DDL changes those that are only about placer's objects. */
void own_sift_changes(Database *database, json_t *changes);
