#include "common/pg/oids.h"
#include "dict/types/outputs.h"

#include <stdlib.h>

enum {
    VARIABLE = LENGTH_VARLENA,
};

typedef struct {
    uint32_t oid;
    int16_t length;
    Codec codec;
} BuiltIn;

/* clang-format off */
#define ASCII(output) {output, true, ','}
#define ENCODED(output) {output, false, ','}
/* clang-format on */

/* Sorted by OID. */
static const BuiltIn BUILT_IN[] = {
    {16, 1, ASCII(output_bool)},
    {17, VARIABLE, ASCII(output_bytea)},
    {18, 1, ENCODED(output_char)},
    {19, 64, ENCODED(output_name)},
    {20, 8, ASCII(output_int8)},
    {21, 2, ASCII(output_int2)},
    {22, VARIABLE, ASCII(output_number_vector)}, /* int2vector */
    {23, 4, ASCII(output_int4)},
    {24, 4, ENCODED(output_regproc)},
    {25, VARIABLE, ENCODED(output_text)},
    {26, 4, ASCII(output_uint4)}, /* oid */
    {27, 6, ASCII(output_tid)},
    {28, 4, ASCII(output_uint4)},                /* xid */
    {29, 4, ASCII(output_uint4)},                /* cid */
    {30, VARIABLE, ASCII(output_number_vector)}, /* oidvector */
    {114, VARIABLE, ENCODED(output_text)},       /* json */
    {142, VARIABLE, ENCODED(output_xml)},
    {194, VARIABLE, ENCODED(output_text)}, /* pg_node_tree */
    {600, 16, ASCII(output_point)},
    {601, 32, ASCII(output_lseg)},
    {602, VARIABLE, ASCII(output_path)},
    {603, 32, {output_box, true, ';'}},
    {604, VARIABLE, ASCII(output_polygon)},
    {628, 24, ASCII(output_line)},
    {650, VARIABLE, ASCII(output_cidr)},
    {700, 4, ASCII(output_float4)},
    {701, 8, ASCII(output_float8)},
    {718, 24, ASCII(output_circle)},
    {774, 8, ASCII(output_macaddr)}, /* macaddr8 */
    {790, 8, ASCII(output_money)},
    {829, 6, ASCII(output_macaddr)},
    {869, VARIABLE, ASCII(output_inet)},
    {1042, VARIABLE, ENCODED(output_text)}, /* character */
    {1043, VARIABLE, ENCODED(output_text)}, /* character varying */
    {1082, 4, ASCII(output_date)},
    {1083, 8, ASCII(output_time)},
    {1114, 8, ASCII(output_timestamp)},
    {1184, 8, ASCII(output_timestamptz)},
    {1186, 16, ASCII(output_interval)},
    {1266, 12, ASCII(output_timetz)},
    {1560, VARIABLE, ASCII(output_bits)},
    {1562, VARIABLE, ASCII(output_bits)}, /* bit varying */
    {1700, VARIABLE, ASCII(output_numeric)},
    {1790, VARIABLE, ENCODED(output_text)}, /* refcursor */
    {2202, 4, ENCODED(output_regprocedure)},
    {2203, 4, ENCODED(output_regoper)},
    {2204, 4, ENCODED(output_regoperator)},
    {2205, 4, ENCODED(output_regclass)},
    {2206, 4, ENCODED(output_regtype)},
    {2950, 16, ASCII(output_uuid)},
    {2970, VARIABLE, ASCII(output_snapshot)}, /* txid_snapshot */
    {3220, 8, ASCII(output_lsn)},
    {3614, VARIABLE, ENCODED(output_tsvector)},
    {3615, VARIABLE, ENCODED(output_tsquery)},
    {3734, 4, ENCODED(output_regconfig)},
    {3769, 4, ENCODED(output_regdictionary)},
    {3802, VARIABLE, ENCODED(output_jsonb)},
    {4072, VARIABLE, ENCODED(output_jsonpath)},
    {4089, 4, ENCODED(output_regnamespace)},
    {4096, 4, ENCODED(output_regrole)},
    {4191, 4, ENCODED(output_regcollation)},
    {5038, VARIABLE, ASCII(output_snapshot)},
    {5069, 8, ASCII(output_uint8)}, /* xid8 */
};

/* An extension's OIDs differ in each database, so its types go by name. Only a superuser can create a base type. */
static const struct {
    const char *name;
    Codec codec;
} EXTENSIONS[] = {
    {"citext", ENCODED(output_text)},           {"cube", ASCII(output_cube)},
    {"geography", {output_postgis, true, ':'}}, {"geometry", {output_postgis, true, ':'}},
    {"halfvec", ASCII(output_halfvec)},         {"hstore", ENCODED(output_hstore)},
    {"lquery", ENCODED(output_lquery)},         {"ltree", ENCODED(output_ltree)},
    {"ltxtquery", ENCODED(output_ltxtquery)},   {"sparsevec", ASCII(output_sparsevec)},
    {"vector", ASCII(output_vector)},
};

static bool output_nothing(const Input *input, Buffer *out)
{
    (void)out;
    return render_fail(input->renderer, FAULT_NO_DECODER);
}

static const Codec NO_DECODER = ASCII(output_nothing);

static int compare_oid(const void *key, const void *item)
{
    const uint32_t wanted = *(const uint32_t *)key, found = ((const BuiltIn *)item)->oid;
    return (wanted > found) - (wanted < found);
}

static Codec base_codec(const Type *type)
{
    if (type->oid == ACLITEM_OID) /* its length depends on the version */
        return (Codec)ENCODED(output_aclitem);
    if (type->oid < FIRST_USER_OID) {
        const BuiltIn *known = bsearch(&type->oid, BUILT_IN, LENGTH_OF(BUILT_IN), sizeof *BUILT_IN, compare_oid);
        return known && known->length == type->length ? known->codec : NO_DECODER;
    }
    for (size_t i = 0; i < LENGTH_OF(EXTENSIONS) && type->length == VARIABLE; i++) {
        if (strcmp(type->name, EXTENSIONS[i].name) == 0)
            return EXTENSIONS[i].codec;
    }
    return NO_DECODER;
}

Codec codec_of(const Type *type)
{
    switch (type->kind) {
    case 'b':
        return type_element(type) ? (Codec)ENCODED(output_array) : base_codec(type);
    case 'c':
        return (Codec)ENCODED(output_record);
    case 'e':
        return type->length == sizeof(uint32_t) ? (Codec)ENCODED(output_enum) : NO_DECODER;
    case 'r':
        return (Codec)ENCODED(output_range);
    case 'm':
        return (Codec)ENCODED(output_multirange);
    default:
        return NO_DECODER;
    }
}
