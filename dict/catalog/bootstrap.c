#include "dict/catalog/bootstrap.h"

#include "common/pg/versions.h"

typedef struct {
    uint8_t attlen;
    uint8_t attnum;
    uint8_t attalign;
    uint8_t relrewrite;
} Offsets;

static const Offsets OFFSETS[SERVER_MAJOR_NEWEST + 1] = {
    [14] = {76, 78, 93, 128}, [15] = {76, 78, 93, 128}, [16] = {72, 74, 87, 128},
    [17] = {72, 74, 87, 128}, [18] = {72, 74, 83, 132},
};

enum {
    ATTNAME_OFFSET = 4,
    RELFILENODE_OFFSET = 88,
    RELTABLESPACE_OFFSET = 92,
    RELATION_MAP_MAGIC = 0x592717,
};

/* The tuple's data, if it has at least that much. */
static const uint8_t *fixed_part(Datum bytes, size_t size)
{
    Tuple tuple;
    Error ignored;
    return tuple_from_record(bytes.bytes, bytes.size, &tuple, &ignored) && tuple.size >= size ? tuple.data : NULL;
}

bool class_head_read(uint32_t major_version, Datum tuple, ClassHead *head)
{
    const size_t relrewrite = OFFSETS[major_version].relrewrite;
    const uint8_t *data = fixed_part(tuple, relrewrite + sizeof(uint32_t));
    if (!data)
        return false;
    const uint32_t number = load_u32(data + RELFILENODE_OFFSET);
    *head = (ClassHead){
        .oid = load_u32(data),
        .file = {.tablespace = load_u32(data + RELTABLESPACE_OFFSET), .number = number ? number : load_u32(data)},
        .mapped = number == 0,
        .rewrites = load_u32(data + relrewrite),
    };
    return true;
}

bool attribute_head_read(uint32_t major_version, Datum tuple, AttributeHead *head)
{
    const Offsets *offsets = &OFFSETS[major_version];
    const uint8_t *data = fixed_part(tuple, offsets->attalign + 1U);
    if (!data)
        return false;
    *head = (AttributeHead){
        .relation = load_u32(data),
        .name = (const char *)data + ATTNAME_OFFSET,
        .number = (int16_t)load_u16(data + offsets->attnum),
        .length = (int16_t)load_u16(data + offsets->attlen),
        .align = (char)data[offsets->attalign],
    };
    return true;
}

/* The pairs of OID and file; none if the map is malformed. */
static Cursor map_pairs(Datum map)
{
    Cursor cursor = cursor_over(map.bytes, map.size);
    const bool valid = cursor_u32(&cursor) == RELATION_MAP_MAGIC;
    const size_t size = (size_t)cursor_u32(&cursor) * 2 * sizeof(uint32_t);
    const uint8_t *pairs = cursor_take(&cursor, size);
    return cursor_over(pairs, valid && pairs ? size : 0);
}

uint32_t relation_map_file(Datum map, uint32_t oid)
{
    for (Cursor pairs = map_pairs(map); pairs.left > 0;) {
        const uint32_t mapped_oid = cursor_u32(&pairs);
        const uint32_t number = cursor_u32(&pairs);
        if (mapped_oid == oid)
            return number;
    }
    return 0;
}

bool relation_map_has_file(Datum map, uint32_t number)
{
    for (Cursor pairs = map_pairs(map); pairs.left > 0;) {
        cursor_u32(&pairs);
        if (cursor_u32(&pairs) == number)
            return true;
    }
    return false;
}
