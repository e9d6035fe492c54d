#include "apply/compare/differences.h"

#include "apply/compare/ranges.h"
#include "common/pg/rows.h"

#include <stdlib.h>

#define FETCH "fetch 1000 from placer_rows"

enum {
    FIELD_POSITION,
    FIELD_KEY_HASH,
    FIELD_ROW_HASH,
    FIELD_TABLEOID,
    FIELD_CTID,
    FIELD_KEY,
};

typedef struct {
    PGconn *connection;
    PGresult *rows; /* empty at the end */
    int at;
} Stream;

const char *difference_kind_name(DifferenceKind kind)
{
    static const char *const NAMES[] = {"missing", "extra", "changed"};
    return NAMES[kind];
}

static bool open_streams(const Pair *pair, const Ranges *ranges, Stream streams[SIDE_COUNT], Error *error)
{
    Buffer sql[SIDE_COUNT] = {0};
    PGresult *results[SIDE_COUNT];
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        const Side *side = &pair->sides[name];
        buffer_format(&sql[name],
                      "declare placer_rows no scroll cursor for select %s, %s, %s, tableoid, ctid%s%s from %s"
                      " where %s and ",
                      side->position, side->key_hash, side->row_hash, *side->key ? ", " : "", side->key, side->relation,
                      side->condition);
        ranges_add_condition(&sql[name], pair, name, ranges);
        buffer_add_text(&sql[name], " order by 1, 2, 3; " FETCH);
    }
    const bool opened = pair_query(pair, sql, results, error);
    for (SideName name = 0; name < SIDE_COUNT; name++)
        streams[name] = (Stream){pair->sides[name].connection, results[name], 0};
    return opened;
}

static bool has_row(const Stream *stream)
{
    return stream->at < PQntuples(stream->rows);
}

static bool step(Stream *stream, Error *error)
{
    if (++stream->at < PQntuples(stream->rows))
        return true;
    PQclear(stream->rows);
    stream->at = 0;
    stream->rows = pg_query(stream->connection, FETCH, PG_NO_PARAMETERS, error);
    return stream->rows != NULL;
}

static int compare_field(const Stream *source, const Stream *target, int field)
{
    const int64_t ours = pg_int(source->rows, source->at, field);
    const int64_t theirs = pg_int(target->rows, target->at, field);
    return (ours > theirs) - (ours < theirs);
}

/* Below 0 if the source's key comes first. */
static int compare_keys(const Stream *source, const Stream *target)
{
    if (!has_row(source) || !has_row(target))
        return has_row(source) ? -1 : 1;
    const int order = compare_field(source, target, FIELD_POSITION);
    return order != 0 ? order : compare_field(source, target, FIELD_KEY_HASH);
}

static Difference describe(const Stream *source, const Stream *target, int order, Value *key)
{
    const Stream *holder = order <= 0 ? source : target;
    const Difference difference = {
        .kind = order < 0   ? DIFFERENCE_MISSING
                : order > 0 ? DIFFERENCE_EXTRA
                            : DIFFERENCE_CHANGED,
        .key = key,
        .key_size = (size_t)(PQnfields(holder->rows) - FIELD_KEY),
        .source_ctid = order <= 0 ? pg_text(source->rows, source->at, FIELD_CTID) : NULL,
        .target_ctid = order >= 0 ? pg_text(target->rows, target->at, FIELD_CTID) : NULL,
        .target_tableoid = order >= 0 ? pg_text(target->rows, target->at, FIELD_TABLEOID) : NULL,
    };
    for (int i = 0; i < (int)difference.key_size; i++) {
        const char *text = pg_text(holder->rows, holder->at, FIELD_KEY + i);
        key[i] = text ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.state = VALUE_NULL};
    }
    return difference;
}

static bool merge(Stream *source, Stream *target, DifferenceVisitor *visit, void *context, Error *error)
{
    Value *key = memory_zeroed((size_t)PQnfields(source->rows), sizeof *key);
    bool going = true;
    while (going && (has_row(source) || has_row(target))) {
        const int order = compare_keys(source, target);
        if (order != 0 || compare_field(source, target, FIELD_ROW_HASH) != 0) {
            const Difference difference = describe(source, target, order, key);
            going = visit(context, &difference, error);
        }
        going = going && (order > 0 || step(source, error)) && (order < 0 || step(target, error));
    }
    free(key);
    return going;
}

static bool visit_ranges(const Pair *pair, const Ranges *ranges, DifferenceVisitor *visit, void *context, Error *error)
{
    Stream streams[SIDE_COUNT];
    bool visited = open_streams(pair, ranges, streams, error) &&
                   merge(&streams[SIDE_SOURCE], &streams[SIDE_TARGET], visit, context, error);
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        PQclear(streams[name].rows);
        visited = visited && pg_run(streams[name].connection, "close placer_rows", PG_NO_PARAMETERS, error);
    }
    return visited;
}

bool differences_visit(const Pair *pair, DifferenceVisitor *visit, void *context, uint64_t *source_rows, Error *error)
{
    Ranges ranges;
    const bool visited =
        ranges_find(pair, &ranges, error) && (ranges.count == 0 || visit_ranges(pair, &ranges, visit, context, error));
    *source_rows = ranges.source_rows;
    ranges_free(&ranges);
    return visited;
}
