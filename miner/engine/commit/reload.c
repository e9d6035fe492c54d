#include "miner/engine/commit/reload.h"

#include <stdlib.h>

typedef struct {
    const Table **tables;
    size_t count;
    size_t capacity;
    Map oids;
} Emptying;

/* What the look ahead has passed: the newest transient heap, and the table that it is for. */
typedef struct {
    uint32_t table;
    FileId heap;
} Rewrite;

/* A heap's number is unique among one transaction's, since its file stays until the commit. */
bool reload_has_begun(const Replay *replay, FileId heap)
{
    return map_get(&replay->emptied_heaps, heap.number) != NULL;
}

/* *exists is false for a table that the pending DDL creates, which has nothing to empty. */
static bool add_table(Replay *replay, Emptying *emptying, uint32_t oid, bool *exists, Error *error)
{
    const Table *table;
    if (!dictionary_table_before_ddl(replay->dictionary, replay->database, oid, &table, error))
        return false;
    map_put(&emptying->oids, oid, emptying);
    *exists = table != NULL;
    if (table) {
        emptying->tables =
            memory_grow(emptying->tables, &emptying->capacity, emptying->count + 1, sizeof(const Table *));
        emptying->tables[emptying->count++] = table;
    }
    return true;
}

/* *goes_on is false at a change that is no part of a reload, and at the second reload of one table. */
static bool look_at_row(Replay *replay, const Change *change, const Rewrite *rewrite, Emptying *emptying, bool *goes_on,
                        Error *error)
{
    const FileId file = replay_file(replay, &change->header);
    if (rewrite->table == 0 || rewrite->heap.number != file.number) {
        const Relation *relation;
        if (!dictionary_relation(replay->dictionary, file, &relation, error))
            return false;
        *goes_on = relation->kind == RELATION_TABLE && book_of(relation) != BOOK_NONE;
        return true;
    }
    *goes_on = false;
    if (!map_get(&emptying->oids, rewrite->table) && !add_table(replay, emptying, rewrite->table, goes_on, error))
        return false;
    if (*goes_on)
        map_put(&replay->emptied_heaps, file.number, replay);
    return true;
}

static bool add_following_tables(Replay *replay, Walk *ahead, Emptying *emptying, Error *error)
{
    Rewrite rewrite = {0};
    for (bool goes_on = true; goes_on;) {
        const Change *change;
        if (!walk_next(ahead, &change, error))
            return false;
        if (!change)
            break;
        const WalBytes data = change->first;
        Rewrite found;
        if (change->header.kind == CHANGE_CATALOG) {
            if (dictionary_peek_rewrite(replay->dictionary, data.data, data.size, &found.table, &found.heap))
                rewrite = found;
        } else if (change->header.kind != CHANGE_TOAST && (data.size > 0 || change->second.size > 0) &&
                   !reload_has_begun(replay, replay_file(replay, &change->header)) &&
                   !look_at_row(replay, change, &rewrite, emptying, &goes_on, error)) {
            return false;
        }
    }
    return true;
}

static bool finish(Replay *replay, Emptying *emptying, bool found, Scn scn, Error *error)
{
    const Entry entry = {.kind = ENTRY_EMPTY, .scn = scn};
    const bool done = found && output_tables(replay->output, entry, emptying->tables, emptying->count, error);
    for (size_t at = 0; at < emptying->count; at++)
        table_release(emptying->tables[at]);
    free(emptying->tables);
    map_free(&emptying->oids, NULL);
    return done;
}

bool reload_begin(Replay *replay, uint32_t table, FileId heap, Scn scn, Error *error)
{
    Emptying emptying = {0};
    Walk ahead;
    bool exists;
    map_put(&replay->emptied_heaps, heap.number, replay);
    walk_fork(&replay->walk, &ahead);
    const bool found =
        add_table(replay, &emptying, table, &exists, error) && add_following_tables(replay, &ahead, &emptying, error);
    walk_free(&ahead);
    return finish(replay, &emptying, found, scn, error);
}

bool reload_with_no_rows(Replay *replay, uint32_t table, Scn scn, Error *error)
{
    Emptying emptying = {0};
    bool exists;
    return finish(replay, &emptying, add_table(replay, &emptying, table, &exists, error), scn, error);
}
