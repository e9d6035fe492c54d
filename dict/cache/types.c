#include "dict/cache/types.h"

#include <stdlib.h>

enum {
    /* Deeper than a server can go with its default stack. Only a damaged catalog, with a cycle in it, gets here. */
    TYPE_MAX_DEPTH = 1000,
};

struct TypeCache {
    Map types;
    Map relations; /* those of the composite types */
    Arena arena;
    size_t depth;
};

static const Type LOST_TYPE = {
    .schema = "pg_catalog", .name = "???", .kind = 'p', .length = LENGTH_VARLENA, .align = 'i', .storage = 'p'};

TypeCache *types_new(void)
{
    return memory_zeroed(1, sizeof(TypeCache));
}

void types_free(TypeCache *cache)
{
    if (!cache)
        return;
    map_free(&cache->types, NULL);
    map_free(&cache->relations, NULL);
    arena_free(&cache->arena);
    free(cache);
}

void types_forget(TypeCache *cache)
{
    map_clear(&cache->types);
    map_clear(&cache->relations);
    arena_reset(&cache->arena);
}

bool types_use(const TypeCache *cache, uint32_t oid)
{
    return map_get(&cache->types, oid) || map_get(&cache->relations, oid);
}

static size_t count_rows(RowScan scan)
{
    size_t count = 0;
    for (Row row; logical_next(&scan, &row);)
        count++;
    return count;
}

Attribute types_attribute(const Row *row)
{
    const bool dropped = row_bool(row, "attisdropped");
    return (Attribute){
        .name = row_name(row, "attname"),
        .type = dropped ? NULL : types_get(row->database, row_oid(row, "atttypid")),
        .length = (int16_t)row_int(row, "attlen"),
        .align = row_char(row, "attalign"),
        .dropped = dropped,
        .missing = !dropped && row_bool(row, "atthasmissing") ? row_datum(row, "attmissingval") : (Datum){0},
    };
}

Attribute *types_attributes(Database *database, uint32_t relation, Arena *arena, size_t *count)
{
    RowScan scan = logical_of(database, PG_ATTRIBUTE, relation);
    const size_t capacity = count_rows(scan);
    Attribute *attributes = arena_zeroed(arena, capacity + 1, sizeof *attributes);
    Row row;
    for (*count = 0; *count < capacity && logical_next(&scan, &row); ++*count) {
        if ((size_t)row_int(&row, "attnum") != *count + 1 || *count == TABLE_MAX_COLUMNS) {
            store_damaged(database->store, "pg_attribute lacks column %zu of relation %u", *count + 1, relation);
            break;
        }
        Attribute attribute = types_attribute(&row);
        attribute.name = arena_string(arena, attribute.name);
        if (attribute.missing.bytes)
            attribute.missing.bytes = (uint8_t *)arena_copy(arena, attribute.missing.bytes, attribute.missing.size);
        attributes[*count] = attribute;
    }
    return attributes;
}

static void add_labels(Database *database, Type *type)
{
    Arena *arena = &database->types->arena;
    RowScan scan = logical_of(database, PG_ENUM, type->oid);
    const size_t capacity = count_rows(scan);
    EnumLabel *labels = arena_zeroed(arena, capacity + 1, sizeof *labels);
    type->labels = labels;
    for (Row row; type->label_count < capacity && logical_next(&scan, &row);)
        labels[type->label_count++] = (EnumLabel){row_id(&row), arena_string(arena, row_name(&row, "enumlabel"))};
}

static uint32_t range_subtype(Database *database, uint32_t range_type)
{
    Row range;
    return logical_get(database, PG_RANGE, range_type, &range) ? row_oid(&range, "rngsubtype") : 0;
}

static uint32_t multirange_range(Database *database, uint32_t multirange_type)
{
    Row range;
    RowScan scan = logical_of(database, PG_RANGE, multirange_type);
    return logical_next(&scan, &range) ? row_id(&range) : 0;
}

static void add_parts(Database *database, const Row *row, Type *type)
{
    TypeCache *cache = database->types;
    switch (type->kind) {
    case 'c':
        map_put(&cache->relations, row_oid(row, "typrelid"), type);
        type->attributes = types_attributes(database, row_oid(row, "typrelid"), &cache->arena, &type->attribute_count);
        break;
    case 'd':
        type->inner = types_get(database, row_oid(row, "typbasetype"));
        break;
    case 'e':
        add_labels(database, type);
        break;
    case 'r':
        type->inner = types_get(database, range_subtype(database, type->oid));
        break;
    case 'm':
        type->inner = types_get(database, multirange_range(database, type->oid));
        break;
    default:
        if (type->length == LENGTH_VARLENA && row_oid(row, "typelem") != 0)
            type->inner = types_get(database, row_oid(row, "typelem"));
    }
}

static const Type *make_type(Database *database, const Row *row)
{
    Arena *arena = &database->types->arena;
    Row schema;
    const bool has_schema = logical_get(database, PG_NAMESPACE, row_oid(row, "typnamespace"), &schema);
    Type *type = arena_alloc(arena, sizeof *type);
    *type = (Type){
        .oid = row_id(row),
        .schema = arena_string(arena, has_schema ? row_name(&schema, "nspname") : "???"),
        .name = arena_string(arena, row_name(row, "typname")),
        .kind = row_char(row, "typtype"),
        .length = (int16_t)row_int(row, "typlen"),
        .align = row_char(row, "typalign"),
        .storage = row_char(row, "typstorage"),
    };
    add_parts(database, row, type);
    return type;
}

const Type *types_get(Database *database, uint32_t oid)
{
    TypeCache *cache = database->types;
    const Type *type = map_get(&cache->types, oid);
    if (type)
        return type;
    if (cache->depth == TYPE_MAX_DEPTH)
        store_damaged(database->store, "type %u contains itself", oid);
    Row row;
    cache->depth++;
    type = logical_get(database, PG_TYPE, oid, &row) ? make_type(database, &row) : &LOST_TYPE;
    cache->depth--;
    map_put(&cache->types, oid, (void *)type);
    return type;
}
