#include "miner/engine/spill_check.h"

#include "miner/engine/state.h"

static bool read_through(const Spool *spool, Error *error)
{
    SpoolReader reader;
    bool sound = true;
    for (spool_reader_start(&reader, spool); sound && !reader.in_memory;)
        sound = spool_reader_load(&reader, error);
    spool_reader_close(&reader);
    return sound;
}

bool spill_check(const char *spill_folder, const Buffer *state, Error *error)
{
    if (state->size == 0)
        return true;
    Miner *miner = miner_new(&(MinerOptions){.spill_folder = spill_folder, .memory_limit = UINT64_MAX});
    bool sound = miner_restore(miner, state->data, state->size, true, error);
    const MapSlot *slot;
    for (size_t at = 0; sound && (slot = map_next(&miner->open.by_xid, &at));)
        sound = read_through(&((const OpenTransaction *)slot->value)->spool, error);
    miner_free(miner);
    return sound;
}
