#include "shipper/archive/ledger.h"

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    SETTLE_MS = 1500,
    /* A file's own time counts only with this margin, as an NFS server has its own clock. */
    LONG_AGO_SECONDS = 600,
};

static const int64_t NANOSECONDS = 1000000000;

LedgerEntry *ledger_entry(Ledger *ledger, SegmentId id)
{
    const uint64_t key = id.start + id.timeline % SEGMENT_SIZE_MIN;
    LedgerEntry *entry = map_get(&ledger->entries, key);
    if (!entry) {
        entry = memory_zeroed(1, sizeof *entry);
        entry->id = id;
        map_put(&ledger->entries, key, entry);
    }
    return entry;
}

bool ledger_examine(LedgerEntry *entry, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;
    const int64_t changed = facts.st_ctim.tv_sec * NANOSECONDS + facts.st_ctim.tv_nsec;
    if (changed != entry->changed || (uint64_t)facts.st_size != entry->size) {
        ledger_keep(&entry->fault, &(Error){0});
        entry->changed = changed;
        entry->size = (uint64_t)facts.st_size;
        entry->seen_at = clock_ms();
        entry->judged = false;
        entry->sends = 0;
    }
    return true;
}

bool ledger_is_settled(const LedgerEntry *entry)
{
    return clock_ms() - entry->seen_at >= SETTLE_MS ||
           clock_now() / MICROSECONDS_PER_SECOND - entry->changed / NANOSECONDS > LONG_AGO_SECONDS;
}

void ledger_keep(Error **slot, const Error *fault)
{
    free(*slot);
    *slot = fault->kind != 0 ? memory_copy(fault, sizeof *fault) : NULL;
}

static void free_entry(void *item)
{
    LedgerEntry *entry = item;
    free(entry->fault);
    free(entry->fetch_fault);
    free(entry);
}

void ledger_forget_before(Ledger *ledger, Scn scn)
{
    Map kept = {0};
    const MapSlot *slot = NULL;
    for (size_t at = 0; (slot = map_next(&ledger->entries, &at));) {
        if (((const LedgerEntry *)slot->value)->id.start >= scn)
            map_put(&kept, slot->key, slot->value);
        else
            free_entry(slot->value);
    }
    map_free(&ledger->entries, NULL);
    ledger->entries = kept;
}

void ledger_free(Ledger *ledger)
{
    map_free(&ledger->entries, free_entry);
    *ledger = (Ledger){0};
}
