/* Which changes of a batch must wait for an earlier batch that is still being written.
 *
 * A batch claims the key of each row that it changes. Where different keys can collide, or there is no key, an update
 * or delete claims the whole table. A change that meets an earlier batch's claim is late, and so is every change after
 * it that meets its own. The rest can be written at once. */
#pragma once

#include "apply/postgres/run/batch.h"
#include "apply/postgres/write/catalog.h"

typedef struct {
    uint64_t number; /* batches count from 1 */
    Map claims;
    uint64_t waits_for;    /* its late changes need every batch up to this one */
    bool commits_in_order; /* even with commit_order = dependent: it has sequences, or tables with foreign keys */
} Dependencies;

/* Marks the late changes. False if the batch has to be written with no other beside it: the target's own code runs
 * for it, or one of its tables cannot be looked up. */
bool dependencies_find(Dependencies *found, Batch *batch, Catalog *catalog, const Dependencies *const *earlier,
                       size_t earlier_count);
