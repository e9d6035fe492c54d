#include "dict/cache/relations.h"

#include "dict/cache/row_table.h"
#include "dict/cache/types.h"
#include "dict/catalog/own.h"
#include "dict/define/names.h"
#include "dict/define/table_catalog.h"

#include <stdlib.h>

typedef struct {
    Relation relation;
    uint32_t oid; /* of its own row, even for a transient heap */
    uint64_t file_key;
    Arena arena;
} CachedRelation;

struct RelationCache {
    Map by_oid; /* the owner */
    Map by_file;
    uint64_t *version;
    Buffer passing;    /* OIDs */
    uint32_t reloaded; /* the last transient heap that got a row: a rewrite ends before the next begins */
};

static const Relation UNKNOWN_RELATION = {.kind = RELATION_UNKNOWN};

RelationCache *relations_new(uint64_t *version)
{
    RelationCache *cache = memory_zeroed(1, sizeof *cache);
    cache->version = version;
    return cache;
}

static void free_cached(void *memory)
{
    CachedRelation *cached = memory;
    table_release(cached->relation.table);
    row_plan_free((RowPlan *)cached->relation.plan);
    arena_free(&cached->arena);
    free(cached);
}

void relations_forget_all(RelationCache *cache)
{
    ++*cache->version;
    map_free(&cache->by_oid, free_cached);
    map_free(&cache->by_file, NULL);
    buffer_free(&cache->passing);
}

void relations_free(RelationCache *cache)
{
    if (cache)
        relations_forget_all(cache);
    free(cache);
}

void relations_forget(RelationCache *cache, uint32_t oid)
{
    CachedRelation *cached = map_remove(&cache->by_oid, oid);
    if (!cached)
        return;
    if (map_get(&cache->by_file, cached->file_key) == cached)
        map_remove(&cache->by_file, cached->file_key);
    ++*cache->version;
    free_cached(cached);
}

void relations_forget_passing(RelationCache *cache)
{
    for (size_t at = 0; at < cache->passing.size; at += sizeof(uint32_t))
        relations_forget(cache, load_u32(cache->passing.data + at));
    buffer_clear(&cache->passing);
}

static uint64_t file_key_of(const Row *row)
{
    return map_key_of_pair(row_oid(row, "reltablespace"), row_oid(row, "relfilenode"));
}

/* Rows are laid out as the heap's own columns are, even where they belong to another table. */
static void describe_rows(Database *database, CachedRelation *cached, RelationKind kind, uint32_t table,
                          bool ddl_pending)
{
    Relation *relation = &cached->relation;
    relation->table = row_table(database, table, ddl_pending);
    if (!relation->table)
        return;
    size_t count;
    const Attribute *attributes = types_attributes(database, cached->oid, &cached->arena, &count);
    size_t live = 0;
    for (size_t i = 0; i < count; i++)
        live += !attributes[i].dropped;
    if (live != relation->table->column_count)
        store_damaged(database->store, "the new heap of table \"%s\" has other columns", relation->table->name);
    relation->kind = kind;
    relation->oid = table;
    relation->plan = row_plan_new(database->renderer, attributes, count);
    relation->schema = relation->table->schema;
    relation->name = relation->table->name;
}

static void describe(const Row *row, CachedRelation *cached, bool ddl_pending)
{
    Database *database = row->database;
    Relation *relation = &cached->relation;
    const uint32_t rewrites = row_oid(row, "relrewrite");
    const char kind = row_char(row, "relkind");
    *relation = (Relation){.kind = RELATION_IGNORED, .oid = cached->oid};
    relation->is_own = rewrites != 0 ? own_has(database, PG_CLASS, rewrites) : own_has_relation(row);
    if (kind == 't') {
        relation->kind = RELATION_TOAST;
    } else if (kind == 'S' && cached->oid >= FIRST_USER_OID) {
        relation->kind = RELATION_SEQUENCE;
        relation->schema = arena_string(&cached->arena, name_of_schema(row));
        relation->name = arena_string(&cached->arena, name_of(row));
    } else if (rewrites != 0) {
        describe_rows(database, cached, RELATION_RELOAD, rewrites, ddl_pending);
        database->relations->reloaded = cached->oid;
    } else {
        describe_rows(database, cached, RELATION_TABLE, cached->oid, ddl_pending);
    }
}

static const Relation *remember(const Row *row, bool ddl_pending)
{
    RelationCache *cache = row->database->relations;
    CachedRelation *cached = memory_zeroed(1, sizeof *cached);
    cached->oid = row_id(row);
    cached->file_key = file_key_of(row);
    describe(row, cached, ddl_pending);
    relations_forget(cache, cached->oid);
    map_put(&cache->by_oid, cached->oid, cached);
    map_put(&cache->by_file, cached->file_key, cached);
    const Table *table = cached->relation.table;
    if (ddl_pending || cached->relation.kind == RELATION_RELOAD || (table && table_catalog_names_others(table)))
        buffer_add_u32(&cache->passing, cached->oid);
    return &cached->relation;
}

const Relation *relations_by_file(Database *database, CatalogFile file, bool ddl_pending)
{
    const uint64_t key = map_key_of_pair(file.tablespace, file.number);
    const CachedRelation *cached = map_get(&database->relations->by_file, key);
    if (cached)
        return &cached->relation;
    Row row;
    for (RowScan scan = logical_of(database, PG_CLASS, file.number); logical_next(&scan, &row);) {
        /* A temporary table's file has a name of its own on disk, so it may share a number with this one. */
        if (file_key_of(&row) == key && row_char(&row, "relpersistence") != 't')
            return remember(&row, ddl_pending);
    }
    return &UNKNOWN_RELATION;
}

const Relation *relations_by_oid(Database *database, uint32_t oid, bool ddl_pending)
{
    const CachedRelation *cached = map_get(&database->relations->by_oid, oid);
    if (cached)
        return &cached->relation;
    Row row;
    return logical_get(database, PG_CLASS, oid, &row) ? remember(&row, ddl_pending) : &UNKNOWN_RELATION;
}

/* VACUUM FULL and CLUSTER log no rows either, but they count the pages that they have copied. */
bool relations_swap_empties(const Row *old_row, const Row *new_row)
{
    const bool refilled = row_char(new_row, "relkind") == 'm' || row_char(old_row, "relpersistence") == 'u';
    if (!refilled || row_char(new_row, "relpersistence") != 'p' || row_char(new_row, "relkind") == 't' ||
        file_key_of(old_row) == file_key_of(new_row) || row_int(new_row, "relpages") != 0)
        return false;
    Database *database = new_row->database;
    Row heap;
    for (RowScan scan = logical_of(database, PG_CLASS, row_oid(new_row, "relfilenode")); logical_next(&scan, &heap);) {
        if (row_oid(&heap, "relrewrite") == row_id(new_row))
            return row_id(&heap) != database->relations->reloaded;
    }
    return false;
}
