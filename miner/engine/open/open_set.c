#include "miner/engine/open/open_set.h"

#include "common/queue/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Ended transactions are used again, so that a steady load allocates nothing. */
    MAX_SPARES = 64,
    MAX_SPARE_MEMORY = 16 * 1024,
    MAX_LARGE_SPARE_MEMORY = 8 * 1024 * 1024, /* of one spare at a time */
    /* One that has spilled is likely to go on, and writes from the processor's cache are quicker. */
    SPILL_AGAIN_AT = 256 * 1024,
    FEW_SUBXID_RUNS = 1024,
};

static void free_transaction(void *pointer)
{
    OpenTransaction *transaction = pointer;
    spool_reset(&transaction->spool);
    buffer_free(&transaction->spool.memory);
    buffer_free(&transaction->tags);
    free(transaction->gid);
    free(transaction);
}

void open_set_free(OpenSet *set)
{
    map_free(&set->by_xid, free_transaction);
    while (set->spares) {
        OpenTransaction *spare = set->spares;
        set->spares = spare->next_spare;
        free_transaction(spare);
    }
    subxids_free(&set->subxids);
    name_list_free(&set->ended_files);
}

static OpenTransaction *take_spare(OpenSet *set)
{
    OpenTransaction *spare = set->spares;
    if (!spare)
        return memory_zeroed(1, sizeof *spare);
    set->spares = spare->next_spare;
    set->spare_count--;
    return spare;
}

OpenTransaction *open_set_holder(OpenSet *set, uint32_t xid, Scn scn, Timestamp time)
{
    OpenTransaction *transaction = open_set_find(set, xid);
    if (!transaction && set->subxids.count > 0)
        transaction = open_set_find(set, subxids_top(&set->subxids, xid));
    if (transaction)
        return transaction;
    transaction = take_spare(set);
    transaction->xid = xid;
    transaction->first_scn = scn;
    transaction->first_time = time;
    set->memory_bytes += transaction->spool.memory.capacity;
    map_put(&set->by_xid, xid, transaction);
    return transaction;
}

static void prune_subxids(OpenSet *set)
{
    subxids_prune(&set->subxids, &set->by_xid);
    set->subxids_after_pruning = set->subxids.count;
}

void open_set_add_subxid(OpenSet *set, uint32_t xid, const OpenTransaction *top)
{
    if (set->subxids.count >= 2 * set->subxids_after_pruning + FEW_SUBXID_RUNS)
        prune_subxids(set);
    subxids_add(&set->subxids, xid, top->xid);
}

Path open_set_spill_path(const OpenSet *set, const OpenTransaction *transaction)
{
    return path_format("%s/%016" PRIX64 "-%" PRIu32, set->folder, transaction->first_scn, transaction->xid);
}

static bool spill_to_folder(OpenSet *set, OpenTransaction *transaction, Error *error)
{
    if (!transaction->spool.path) {
        set->has_new_files = true;
        if (!folder_create(set->folder, error))
            return false;
    }
    return spool_spill(&transaction->spool, open_set_spill_path(set, transaction).text, error);
}

static bool write_out(OpenSet *set, OpenTransaction *transaction, Error *error)
{
    Spool *spool = &transaction->spool;
    const uint64_t before = spool_spilled(spool);
    const bool spilled =
        set->writes_folder ? spill_to_folder(set, transaction, error) : spool_spill_to_scratch(spool, error);
    set->spilled_bytes += spool_spilled(spool) - before;
    return spilled || error_prefix(error, "could not spill transaction %" PRIu32, transaction->xid);
}

bool open_set_spill(OpenSet *set, OpenTransaction *transaction, Error *error)
{
    Buffer *memory = &transaction->spool.memory;
    if (memory->size > 0 && !write_out(set, transaction, error))
        return false;
    set->memory_bytes -= memory->capacity;
    buffer_free(memory);
    return true;
}

/* Spilling all that are at least average, not just the largest, keeps this rare however many are open. */
static bool spill_large_ones(OpenSet *set, Error *error)
{
    const uint64_t average = set->memory_bytes / set->by_xid.count;
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&set->by_xid, &at));) {
        OpenTransaction *transaction = slot->value;
        if (transaction->spool.memory.capacity >= average && !open_set_spill(set, transaction, error))
            return false;
    }
    return true;
}

/* The definitions in use share the limit, but cannot be spilled, and always leave a quarter of it. */
static uint64_t memory_allowed(const OpenSet *set)
{
    const uint64_t most = set->memory_limit / 4 * 3;
    const uint64_t tables = tables_memory_bytes();
    return set->memory_limit - (tables < most ? tables : most);
}

bool open_set_add(OpenSet *set, OpenTransaction *transaction, const Change *change, Error *error)
{
    Spool *spool = &transaction->spool;
    const size_t capacity = spool->memory.capacity;
    spool_add(spool, change);
    set->memory_bytes += spool->memory.capacity - capacity;
    if (set->memory_bytes > memory_allowed(set))
        return spill_large_ones(set, error);
    return spool->memory.size < SPILL_AGAIN_AT || spool_spilled(spool) == 0 || write_out(set, transaction, error);
}

static void release_file(OpenSet *set, const Spool *spool)
{
    if (!spool->path || !set->writes_folder)
        return;
    Error failure;
    /* A saved state names only what was synced. */
    if (spool->synced_size > 0 || !file_remove(spool->path, &failure))
        name_list_add(&set->ended_files, spool->path);
}

static void keep_as_spare(OpenSet *set, OpenTransaction *transaction)
{
    spool_reset(&transaction->spool);
    if (transaction->spool.memory.capacity > (set->spares ? MAX_SPARE_MEMORY : MAX_LARGE_SPARE_MEMORY))
        buffer_free(&transaction->spool.memory);
    free(transaction->gid);
    buffer_clear(&transaction->tags);
    *transaction = (OpenTransaction){.spool = transaction->spool, .tags = transaction->tags, .next_spare = set->spares};
    set->spares = transaction;
    set->spare_count++;
}

void open_set_end(OpenSet *set, OpenTransaction *transaction)
{
    map_remove(&set->by_xid, transaction->xid);
    set->memory_bytes -= transaction->spool.memory.capacity;
    set->spilled_bytes -= spool_spilled(&transaction->spool);
    release_file(set, &transaction->spool);
    if (set->spare_count < MAX_SPARES)
        keep_as_spare(set, transaction);
    else
        free_transaction(transaction);
}

void open_set_end_where(OpenSet *set, OpenTest *test, const void *context)
{
    uint32_t *ending = memory_zeroed(set->by_xid.count + 1, sizeof *ending);
    size_t count = 0;
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&set->by_xid, &at));) {
        if (test(slot->value, context))
            ending[count++] = (uint32_t)slot->key;
    }
    for (size_t at = 0; at < count; at++)
        open_set_end(set, open_set_find(set, ending[at]));
    free(ending);
    prune_subxids(set);
}
