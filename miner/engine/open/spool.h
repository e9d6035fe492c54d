/* One transaction's changes in log order: the older ones in files, the newest in memory.
 *
 * A spill file is a run of frames: size u32, CRC-32C u32, and that many bytes of whole changes. It is append-only, so
 * a saved state stays valid, and can be copied by a hard link, while the transaction goes on. */
#pragma once

#include "common/io/file.h"
#include "miner/engine/open/change.h"

/* A zeroed Spool is empty. Its parts are read in the order of its members. */
typedef struct {
    char *path; /* of a file that saved states can name; NULL if there is none */
    uint64_t file_size;
    uint64_t synced_size;
    File scratch; /* for a miner that saves nothing */
    uint64_t scratch_size;
    Buffer memory;
} Spool;

/* The header's sizes are set from the two parts. */
static inline void spool_add(Spool *spool, const Change *change)
{
    /* The header was written field by field a moment ago. Reading it whole stalls until that has settled, so it goes
     * last. */
    const size_t start = spool->memory.size;
    buffer_reserve(&spool->memory, sizeof(ChangeHeader) + (size_t)change->first.size + change->second.size);
    spool->memory.size += sizeof(ChangeHeader);
    buffer_add(&spool->memory, change->first.data, change->first.size);
    buffer_add(&spool->memory, change->second.data, change->second.size);
    uint8_t *header = memcpy(spool->memory.data + start, &change->header, sizeof(ChangeHeader));
    memcpy(header + offsetof(ChangeHeader, first_size), &change->first.size, sizeof change->first.size);
    memcpy(header + offsetof(ChangeHeader, second_size), &change->second.size, sizeof change->second.size);
}

static inline uint64_t spool_spilled(const Spool *spool)
{
    return spool->file_size + spool->scratch_size;
}

/* These move the changes in memory to a file, and leave the memory allocated. path is the same each time. */
MUST_CHECK bool spool_spill(Spool *spool, const char *path, Error *error);
MUST_CHECK bool spool_spill_to_scratch(Spool *spool, Error *error);
MUST_CHECK bool spool_sync(Spool *spool, Error *error);
/* Takes up the first size bytes of a file that a saved state names. With cut, the file loses the rest. */
MUST_CHECK bool spool_adopt(Spool *spool, const char *path, uint64_t size, bool cut, Error *error);
/* Empties it, but keeps its memory allocated. The file is the caller's to remove. */
void spool_reset(Spool *spool);

typedef struct {
    const Spool *spool;
    uint64_t spilled_read;
    bool in_memory;
    bool is_ahead; /* of another reader, which has yet to come here */
    Cursor changes;
    Buffer frame;
    File file;
} SpoolReader;

/* The spool must not change while it is read. */
static inline void spool_reader_start(SpoolReader *reader, const Spool *spool)
{
    memset(reader, 0, sizeof *reader);
    reader->spool = spool;
    reader->in_memory = spool_spilled(spool) == 0;
    reader->changes.next = spool->memory.data;
    reader->changes.left = reader->in_memory ? spool->memory.size : 0;
}

/* Another reader at the same place. */
SpoolReader spool_reader_copy(const SpoolReader *reader);
void spool_reader_close(SpoolReader *reader);

/* For spool_read(). */
MUST_CHECK bool spool_reader_load(SpoolReader *reader, Error *error);
bool spool_reader_refuse(Error *error);

/* Sets the kind to 0 at the end. The change's parts are borrowed until the next call. */
MUST_CHECK static inline bool spool_read(SpoolReader *reader, Change *change, Error *error)
{
    if (reader->changes.left == 0 && !reader->in_memory && !spool_reader_load(reader, error))
        return false;
    /* Member by member, since copying a struct that was just written that way stalls the processor. */
    const uint8_t *next = reader->changes.next;
    const size_t left = reader->changes.left;
    if (left < sizeof(ChangeHeader)) {
        change->header.kind = 0;
        return left == 0 || spool_reader_refuse(error);
    }
    const uint32_t first_size = load_u32(next + offsetof(ChangeHeader, first_size));
    const uint32_t second_size = load_u32(next + offsetof(ChangeHeader, second_size));
    const uint8_t kind = next[offsetof(ChangeHeader, kind)];
    const size_t size = sizeof(ChangeHeader) + (size_t)first_size + second_size;
    if (size > left || kind < CHANGE_INSERT || kind > CHANGE_CATALOG)
        return spool_reader_refuse(error);
    memcpy(&change->header, next, sizeof(ChangeHeader));
    change->first.data = next + sizeof(ChangeHeader);
    change->first.size = first_size;
    change->second.data = next + size - second_size;
    change->second.size = second_size;
    reader->changes.next = next + size;
    reader->changes.left = left - size;
    return true;
}
