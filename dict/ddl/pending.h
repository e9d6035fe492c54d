/* Pending DDL: the objects whose catalog rows a transaction has changed since its last row. A zeroed Pending is empty.
 */
#pragma once

#include "dict/catalog/row.h"
#include "dict/define/define.h"

typedef struct {
    Database *database;
    ObjectId object;
    bool direct;
} Touch;

typedef struct {
    Touch *touches; /* in order */
    size_t count;
    size_t capacity;
    Map positions; /* by object: one more than its index */
    Map spread;    /* the OIDs whose mentions have been touched */
} Pending;

/* Touches whatever the change of a row may alter, and drops that from the caches. Either row may be NULL. */
void pending_follow(Pending *pending, const Row *old_row, const Row *new_row);
/* Stores the new definitions, and gives the detail of an ENTRY_DDL, or NULL if none differs. */
json_t *pending_take(Pending *pending, Scn commit_scn);
void pending_free(Pending *pending);
