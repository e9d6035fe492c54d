#include "tests/unit/sample_types.h"

#include "common/base/text.h"

/* clang-format off */
#define TYPE(type_name, type_oid, type_kind, type_length, ...) \
    {.oid = (type_oid), .name = (type_name), .kind = (type_kind), .length = (type_length), .align = 'i', \
     .storage = 'x', __VA_ARGS__}
#define BASE(name, oid, length) TYPE(name, oid, 'b', length)
#define USER(name, kind, ...) TYPE(name, 20000, kind, LENGTH_VARLENA, __VA_ARGS__)

static const Type INT4 = BASE("int4", 23, 4), TEXT = BASE("text", 25, LENGTH_VARLENA);
static const Type NUMERIC = BASE("numeric", 1700, LENGTH_VARLENA), JSONB = BASE("jsonb", 3802, LENGTH_VARLENA);
static const Type TEXTS = USER("texts", 'b', .inner = &TEXT), NUMRANGE = USER("numrange", 'r', .inner = &NUMERIC);

const Attribute SAMPLE_ATTRIBUTES[SAMPLE_ATTRIBUTE_COUNT] = {
    {.name = "id", .type = &INT4, .length = 4, .align = 'i'},
    {.name = "gone", .length = 8, .align = 'd', .dropped = true},
    {.name = "body", .type = &TEXT, .length = LENGTH_VARLENA, .align = 'i'},
    {.name = "tags", .type = &TEXTS, .length = LENGTH_VARLENA, .align = 'i'},
    {.name = "doc", .type = &JSONB, .length = LENGTH_VARLENA, .align = 'i'},
};
static const Type ROW = USER("row", 'c', .attributes = SAMPLE_ATTRIBUTES, .attribute_count = SAMPLE_ATTRIBUTE_COUNT);

static const Type TYPES[] = {
    BASE("bool", 16, 1),
    BASE("bytea", 17, LENGTH_VARLENA),
    BASE("char", 18, 1),
    BASE("name", 19, 64),
    BASE("int8", 20, 8),
    BASE("int2", 21, 2),
    BASE("int4", 23, 4),
    BASE("text", 25, LENGTH_VARLENA),
    BASE("uint4", 26, 4),
    BASE("tid", 27, 6),
    BASE("xml", 142, LENGTH_VARLENA),
    BASE("point", 600, 16),
    BASE("lseg", 601, 32),
    BASE("path", 602, LENGTH_VARLENA),
    BASE("box", 603, 32),
    BASE("polygon", 604, LENGTH_VARLENA),
    BASE("line", 628, 24),
    BASE("cidr", 650, LENGTH_VARLENA),
    BASE("float4", 700, 4),
    BASE("float8", 701, 8),
    BASE("circle", 718, 24),
    BASE("macaddr", 774, 8),
    BASE("money", 790, 8),
    BASE("inet", 869, LENGTH_VARLENA),
    BASE("date", 1082, 4),
    BASE("time", 1083, 8),
    BASE("timestamp", 1114, 8),
    BASE("timestamptz", 1184, 8),
    BASE("interval", 1186, 16),
    BASE("timetz", 1266, 12),
    BASE("bits", 1560, LENGTH_VARLENA),
    BASE("numeric", 1700, LENGTH_VARLENA),
    BASE("regprocedure", 2202, 4),
    BASE("regclass", 2205, 4),
    BASE("uuid", 2950, 16),
    BASE("snapshot", 2970, LENGTH_VARLENA),
    BASE("lsn", 3220, 8),
    BASE("tsvector", 3614, LENGTH_VARLENA),
    BASE("tsquery", 3615, LENGTH_VARLENA),
    BASE("jsonb", 3802, LENGTH_VARLENA),
    BASE("jsonpath", 4072, LENGTH_VARLENA),
    BASE("uint8", 5069, 8),
    BASE("aclitem", 1033, 16),
    TYPE("mood", 20000, 'e', 4, .labels = &(const EnumLabel){7, "calm"}, .label_count = 1),
    TYPE("oidvector", 30, 'b', LENGTH_VARLENA, .inner = &INT4),
    USER("ints", 'b', .inner = &INT4),
    USER("rows", 'b', .inner = &ROW),
    USER("numrange", 'r', .inner = &NUMERIC),
    USER("nummultirange", 'm', .inner = &NUMRANGE),
    USER("cube", 'b'),
    USER("geometry", 'b'),
    USER("halfvec", 'b'),
    USER("hstore", 'b'),
    USER("lquery", 'b'),
    USER("ltree", 'b'),
    USER("ltxtquery", 'b'),
    USER("sparsevec", 'b'),
    USER("vector", 'b'),
    USER("unheard_of", 'b'),
};
/* clang-format on */

const Type *sample_type_at(size_t index)
{
    return index < LENGTH_OF(TYPES) ? &TYPES[index] : NULL;
}

const Type *sample_type(const char *name)
{
    size_t index = 0;
    while (sample_type_at(index) && !text_equal(TYPES[index].name, name))
        index++;
    return sample_type_at(index);
}

static bool look_up(void *context, ObjectKind kind, uint32_t oid, ObjectName *name)
{
    static const uint32_t ARGUMENTS[] = {23, 0};
    (void)context;
    if (kind == OBJECT_TYPE)
        name->type = &INT4;
    else
        *name = (ObjectName){kind == OBJECT_ROLE ? NULL : "Odd", "a b", .arguments = ARGUMENTS, .argument_count = 2};
    return oid < 100;
}

Renderer *sample_renderer(int encoding)
{
    Renderer *renderer = NULL;
    Error error;
    return renderer_open(&(RendererSettings){18, encoding, look_up, NULL}, &renderer, &error) ? renderer : NULL;
}

Datum sample_datum(const Type *type, const void *payload, size_t size, Buffer *storage)
{
    buffer_clear(storage);
    if (type->length == LENGTH_VARLENA)
        buffer_add_u32(storage, (uint32_t)(size + sizeof(uint32_t)) << 2);
    buffer_add(storage, payload, size);
    /* With no room to spare, a sanitizer sees any read past the end. */
    storage->capacity = storage->size;
    storage->data = memory_resize(storage->data, storage->size ? storage->size : 1, 1);
    return (Datum){storage->data, storage->size};
}
