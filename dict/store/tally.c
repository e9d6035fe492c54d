#include "dict/store/tally.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <stdlib.h>

enum {
    RUN_LENGTH = 64
};

static void start_run(Tally *tally, const Key *first)
{
    tally->runs = memory_grow(tally->runs, &tally->capacity, tally->count + 1, sizeof *tally->runs);
    tally->runs[tally->count++] = (KeyRun){.first = *first, .checked_ms = clock_ms()};
}

Tally tally_from(const Key *first)
{
    Tally tally = {0};
    start_run(&tally, first);
    return tally;
}

void tally_append(Tally *tally, const Key *key, uint32_t checksum)
{
    if (tally->runs[tally->count - 1].count == RUN_LENGTH)
        start_run(tally, key);
    tally->runs[tally->count - 1].count++;
    tally->runs[tally->count - 1].sum += checksum;
}

void tally_free(Tally *tally)
{
    free(tally->runs);
    *tally = (Tally){0};
}

size_t tally_find(const Tally *tally, const Key *key)
{
    size_t low = 0;
    for (size_t high = tally->count; high > low + 1;) {
        const size_t middle = low + (high - low) / 2;
        if (key_compare(&tally->runs[middle].first, key) <= 0)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool tally_confirm(Tally *tally, size_t index, const Tally *recount)
{
    uint64_t count = 0, sum = 0;
    for (size_t at = 0; at < recount->count; at++) {
        count += recount->runs[at].count;
        sum += recount->runs[at].sum;
    }
    if (count != tally->runs[index].count || sum != tally->runs[index].sum)
        return false;
    const size_t added = count == 0 && index > 0 ? 0 : recount->count;
    tally->runs = memory_grow(tally->runs, &tally->capacity, tally->count + added, sizeof *tally->runs);
    if (added != 1)
        memmove(&tally->runs[index + added], &tally->runs[index + 1], (tally->count - index - 1) * sizeof(KeyRun));
    memcpy(&tally->runs[index], recount->runs, added * sizeof(KeyRun));
    tally->count = tally->count + added - 1;
    return true;
}
