#include "apply/compare/ranges.h"

#include "common/base/text.h"
#include "common/pg/rows.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    POSITION_BITS = 64,
    FEWEST_RANGE_BITS = 10,
    MOST_RANGE_BITS = 17,
    ROWS_PER_RANGE = 1000,
    SMALLEST_SHIFT = 8,
    /* Up to this many ranges are named one by one, so that an index can find them. */
    MOST_NAMED_RANGES = 200,
};

static int range_bits(const Pair *pair)
{
    const int64_t wanted = tree_int(table_tree(pair->plan->source), "estimated_rows") / ROWS_PER_RANGE;
    int bits = FEWEST_RANGE_BITS;
    while (bits < MOST_RANGE_BITS && INT64_C(1) << bits < wanted)
        bits++;
    return bits;
}

/* How far apart the lowest and highest key of either side are. */
static bool measure_span(const Pair *pair, uint64_t *span, Error *error)
{
    Buffer sql[SIDE_COUNT] = {0};
    PGresult *results[SIDE_COUNT];
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        const Side *side = &pair->sides[name];
        buffer_format(&sql[name], "select min(%s), max(%s) from %s", side->position, side->position, side->relation);
    }
    const bool measured = pair_query(pair, sql, results, error);
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        for (int column = 0; measured && column < 2 && pg_text(results[name], 0, column); column++) {
            const int64_t key = pg_int(results[name], 0, column);
            lowest = key < lowest ? key : lowest;
            highest = key > highest ? key : highest;
        }
        PQclear(results[name]);
    }
    *span = highest > lowest ? (uint64_t)highest - (uint64_t)lowest : 0;
    return measured;
}

static void add_differing(Ranges *ranges, int64_t number)
{
    ranges->differing = memory_grow(ranges->differing, &ranges->capacity, ranges->count + 1, sizeof number);
    ranges->differing[ranges->count++] = number;
}

/* Each result has a range's number, count and sum of hashes, by number. */
static void match_ranges(const PGresult *source, const PGresult *target, Ranges *ranges)
{
    int theirs = 0;
    for (int ours = 0; ours < PQntuples(source); ours++) {
        const int64_t number = pg_int(source, ours, 0);
        ranges->source_rows += pg_u64(source, ours, 1);
        for (; theirs < PQntuples(target) && pg_int(target, theirs, 0) < number; theirs++)
            add_differing(ranges, pg_int(target, theirs, 0));
        const bool both = theirs < PQntuples(target) && pg_int(target, theirs, 0) == number;
        if (!both || pg_int(source, ours, 1) != pg_int(target, theirs, 1) ||
            !text_equal(pg_text(source, ours, 2), pg_text(target, theirs, 2)))
            add_differing(ranges, number);
        theirs += both;
    }
    for (; theirs < PQntuples(target); theirs++)
        add_differing(ranges, pg_int(target, theirs, 0));
}

bool ranges_find(const Pair *pair, Ranges *ranges, Error *error)
{
    *ranges = (Ranges){.shift = SMALLEST_SHIFT};
    uint64_t span = UINT64_MAX;
    if (pair->by_integer && !measure_span(pair, &span, error))
        return false;
    for (const int bits = range_bits(pair); ranges->shift + bits < POSITION_BITS && span >> (ranges->shift + bits) > 0;)
        ranges->shift++;

    Buffer sql[SIDE_COUNT] = {0};
    PGresult *results[SIDE_COUNT];
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        const Side *side = &pair->sides[name];
        buffer_format(&sql[name], "select %s::int8 >> %d, count(*), sum(%s) from %s where %s group by 1 order by 1",
                      side->position, ranges->shift, side->row_hash, side->relation, side->condition);
    }
    const bool hashed = pair_query(pair, sql, results, error);
    if (hashed)
        match_ranges(results[SIDE_SOURCE], results[SIDE_TARGET], ranges);
    PQclear(results[SIDE_SOURCE]);
    PQclear(results[SIDE_TARGET]);
    return hashed;
}

void ranges_free(Ranges *ranges)
{
    free(ranges->differing);
}

void ranges_add_condition(Buffer *sql, const Pair *pair, SideName side, const Ranges *ranges)
{
    const char *position = pair->sides[side].position;
    if (!pair->by_integer || ranges->count > MOST_NAMED_RANGES) {
        buffer_format(sql, "%s::int8 >> %d = any ('{", position, ranges->shift);
        for (size_t i = 0; i < ranges->count; i++)
            buffer_format(sql, "%s%" PRId64, i > 0 ? "," : "", ranges->differing[i]);
        buffer_add_text(sql, "}'::int8[])");
        return;
    }
    const int64_t width = INT64_C(1) << ranges->shift;
    for (size_t i = 0; i < ranges->count; i++) {
        const int64_t first = ranges->differing[i] * width;
        buffer_format(sql, "%s%s between '%" PRId64 "'::int8 and '%" PRId64 "'::int8", i > 0 ? " or " : "(", position,
                      first, first + (width - 1));
    }
    buffer_add_char(sql, ')');
}
