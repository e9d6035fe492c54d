#include "dict/types/names.h"

#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/pg/sql.h"

#include <limits.h>
#include <stdio.h>

enum {
    NAME_SIZE = 64,
    LENGTH_BIAS = 4, /* a typmod that holds a length counts a varlena header too */
    INTERVAL_ANY_FIELDS = 0x7FFF,
    INTERVAL_ANY_PRECISION = 0xFFFF,
};

/* The keywords that cannot be a bare name everywhere, each between spaces. */
static const char KEYWORDS[] =
    " all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both "
    "case cast char character check coalesce collate collation column concurrently constraint create cross "
    "current_catalog current_date current_role current_schema current_time current_timestamp current_user dec "
    "decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign "
    "freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect "
    "interval into is isnull join lateral leading least left like limit localtime localtimestamp national natural "
    "nchar none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay "
    "placing position precision primary real references returning right row select session_user setof similar "
    "smallint some substring symmetric table tablesample then time timestamp to trailing treat trim true union "
    "unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement "
    "xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable ";
static const char KEYWORDS_SINCE_16[] = " json_array json_arrayagg json_object json_objectagg system_user ";
static const char KEYWORDS_SINCE_17[] =
    " json json_exists json_query json_scalar json_serialize json_table json_value merge_action ";

typedef void ModifierOutput(int32_t typmod, Buffer *out);

static bool needs_quotes(int major_version, const char *name)
{
    const size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (size == 0 || size >= NAME_SIZE || name[size] != '\0' || (name[0] >= '0' && name[0] <= '9'))
        return true;
    char word[NAME_SIZE + 2];
    snprintf(word, sizeof word, " %.*s ", (int)size, name);
    return strstr(KEYWORDS, word) || (major_version >= 16 && strstr(KEYWORDS_SINCE_16, word)) ||
           (major_version >= 17 && strstr(KEYWORDS_SINCE_17, word));
}

void name_add_quoted(Buffer *out, int major_version, const char *name)
{
    if (needs_quotes(major_version, name))
        sql_add_name(out, name);
    else
        buffer_add_text(out, name);
}

void identifier_add(Buffer *out, const char *name)
{
    name_add_quoted(out, INT_MAX, name);
}

static void add_plain_modifier(int32_t typmod, Buffer *out)
{
    buffer_format(out, "(%d)", typmod);
}

static void add_length_modifier(int32_t typmod, Buffer *out)
{
    if (typmod > LENGTH_BIAS)
        add_plain_modifier(typmod - LENGTH_BIAS, out);
}

/* The precision, above a signed scale of 11 bits. */
static void add_numeric_modifier(int32_t typmod, Buffer *out)
{
    const int32_t packed = typmod - LENGTH_BIAS;
    if (packed >= 0)
        buffer_format(out, "(%d,%d)", packed >> 16, (packed & 0x3FF) - (packed & 0x400));
}

/* A mask of fields, above the precision. */
static void add_interval_modifier(int32_t typmod, Buffer *out)
{
    static const struct {
        int bit;
        const char *name;
    } FIELDS[] = {{2, "year"}, {1, "month"}, {3, "day"}, {10, "hour"}, {11, "minute"}, {12, "second"}};
    const int32_t mask = typmod >> 16, precision = typmod & INTERVAL_ANY_PRECISION;
    const char *first = NULL, *last = NULL;
    for (size_t i = 0; i < LENGTH_OF(FIELDS) && mask != INTERVAL_ANY_FIELDS; i++) {
        if (mask >> FIELDS[i].bit & 1)
            *(first ? &last : &first) = FIELDS[i].name;
    }
    if (first)
        buffer_format(out, " %s", first);
    if (last)
        buffer_format(out, " to %s", last);
    if (precision != INTERVAL_ANY_PRECISION)
        add_plain_modifier(precision, out);
}

/* From the lowest bit: M, Z, six bits of shape, and a signed SRID of 21 bits. */
static void add_postgis_modifier(int32_t typmod, Buffer *out)
{
    static const char *const SHAPES[] = {"Geometry",       "Point",
                                         "LineString",     "Polygon",
                                         "MultiPoint",     "MultiLineString",
                                         "MultiPolygon",   "GeometryCollection",
                                         "CircularString", "CompoundCurve",
                                         "CurvePolygon",   "MultiCurve",
                                         "MultiSurface",   "PolyhedralSurface",
                                         "Triangle",       "Tin"};
    const size_t shape = (size_t)typmod >> 2 & 0x3F;
    const int32_t srid = ((typmod & 0x0FFFFF00) - (typmod & 0x10000000)) / 0x100;
    if (typmod == 0 || shape >= LENGTH_OF(SHAPES))
        return;
    buffer_format(out, "(%s%s%s", SHAPES[shape], typmod & 2 ? "Z" : "", typmod & 1 ? "M" : "");
    if (srid != 0)
        buffer_format(out, ",%d", srid);
    buffer_add_char(out, ')');
}

/* The types that SQL spells otherwise than the catalog does. */
typedef struct {
    uint32_t oid;
    const char *name;
    ModifierOutput *add_modifier;
    const char *suffix;
} Spelling;

static const Spelling SPELLINGS[] = {
    {BOOL_OID, "boolean", NULL, ""},
    {INT8_OID, "bigint", NULL, ""},
    {INT2_OID, "smallint", NULL, ""},
    {INT4_OID, "integer", NULL, ""},
    {JSON_OID, "json", NULL, ""},
    {FLOAT4_OID, "real", NULL, ""},
    {FLOAT8_OID, "double precision", NULL, ""},
    {BPCHAR_OID, "character", add_length_modifier, ""},
    {VARCHAR_OID, "character varying", add_length_modifier, ""},
    {TIME_OID, "time", add_plain_modifier, " without time zone"},
    {TIMESTAMP_OID, "timestamp", add_plain_modifier, " without time zone"},
    {TIMESTAMPTZ_OID, "timestamp", add_plain_modifier, " with time zone"},
    {INTERVAL_OID, "interval", add_interval_modifier, ""},
    {TIMETZ_OID, "time", add_plain_modifier, " with time zone"},
    {BIT_OID, "bit", add_plain_modifier, ""},
    {VARBIT_OID, "bit varying", add_plain_modifier, ""},
    {NUMERIC_OID, "numeric", add_numeric_modifier, ""},
};

static const Spelling *find_spelling(uint32_t oid, int32_t typmod)
{
    /* In SQL these two names alone mean a length of one. */
    if (typmod == TYPMOD_NONE && (oid == BPCHAR_OID || oid == BIT_OID))
        return NULL;
    for (size_t i = 0; i < LENGTH_OF(SPELLINGS); i++) {
        if (SPELLINGS[i].oid == oid)
            return &SPELLINGS[i];
    }
    return NULL;
}

static void add_scalar_type(Buffer *out, int major_version, const Type *type, int32_t typmod)
{
    const Spelling *spelling = find_spelling(type->oid, typmod);
    if (spelling) {
        buffer_add_text(out, spelling->name);
        if (typmod >= 0 && spelling->add_modifier)
            spelling->add_modifier(typmod, out);
        buffer_add_text(out, spelling->suffix);
        return;
    }
    if (type->schema && !text_equal(type->schema, "pg_catalog")) {
        name_add_quoted(out, major_version, type->schema);
        buffer_add_char(out, '.');
    }
    name_add_quoted(out, major_version, type->name);
    const bool spatial = text_equal(type->name, "geometry") || text_equal(type->name, "geography");
    if (typmod >= 0)
        (spatial ? add_postgis_modifier : add_plain_modifier)(typmod, out);
}

void name_add_type(Buffer *out, int major_version, const Type *type, int32_t typmod)
{
    const Type *element = type_element(type);
    add_scalar_type(out, major_version, element ? element : type, typmod);
    if (element)
        buffer_add_text(out, "[]");
}

void type_format(const Type *type, int32_t typmod, Buffer *out)
{
    name_add_type(out, INT_MAX, type, typmod < 0 ? TYPMOD_NONE : typmod);
}
