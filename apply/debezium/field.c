#include "apply/debezium/field.h"

#include "apply/debezium/schema.h"
#include "common/base/text.h"
#include "common/json/print.h"
#include "common/pg/oids.h"

#define UNAVAILABLE "__debezium_unavailable_value"

#define DATA(type, name) NAMED(type, "io.debezium.data." name)
#define TIME(type, name) NAMED(type, "io.debezium.time." name)
#define SRID OPTIONAL("srid", TYPE("int32"))
#define SHAPE_FIELDS FIELDS(REQUIRED("wkb", TYPE("bytes")) "," SRID)
#define SPARSE_MAP TYPE("map") ",\"keys\":" SCHEMA(TYPE("int16")) ",\"values\":" SCHEMA(TYPE("double"))

enum {
    LENGTH_BIAS = 4, /* in a numeric's typmod */
    MONEY_SCALE = 2,
    MILLISECOND_DIGITS = 3,
    MICROSECOND_DIGITS = 6,
};

struct Mapping {
    Converter *convert;
    const char *schema;
    char delimiter; /* between array elements, if not a comma */
};

/* clang-format off */
#define MAPPING(converter, members) {converter, members, 0}

static const Mapping STRING = MAPPING(convert_string, TYPE("string"));
static const Mapping BOOLEAN = MAPPING(convert_boolean, TYPE("boolean"));
static const Mapping BITS = MAPPING(convert_bits, DATA("bytes", "Bits"));
static const Mapping MILLI_TIME = MAPPING(convert_time, TIME("int32", "Time"));
static const Mapping MICRO_TIME = MAPPING(convert_time, TIME("int64", "MicroTime"));
static const Mapping MILLI_TIMESTAMP = MAPPING(convert_timestamp, TIME("int64", "Timestamp"));
static const Mapping MICRO_TIMESTAMP = MAPPING(convert_timestamp, TIME("int64", "MicroTimestamp"));
static const Mapping ZONED_TIMESTAMP = MAPPING(convert_zoned_timestamp, TIME("string", "ZonedTimestamp"));
static const Mapping DECIMAL = MAPPING(convert_decimal, NAMED("bytes", "org.apache.kafka.connect.data.Decimal"));
static const Mapping STRING_DECIMAL = MAPPING(convert_decimal_to_string, TYPE("string"));
static const Mapping DOUBLE_DECIMAL = MAPPING(convert_decimal_to_float, TYPE("double"));
static const Mapping VARIABLE_DECIMAL = MAPPING(convert_variable_decimal, DATA("struct", "VariableScaleDecimal")
    FIELDS(REQUIRED("scale", TYPE("int32")) "," REQUIRED("value", TYPE("bytes"))));

/* The types whose mapping does not depend on a modifier. */
static const struct {
    uint32_t oid;
    Mapping mapping;
} BUILT_IN[] = {
    {BOOL_OID, MAPPING(convert_boolean, TYPE("boolean"))},
    {BYTEA_OID, MAPPING(convert_bytea, TYPE("bytes"))},
    {INT8_OID, MAPPING(convert_integer, TYPE("int64"))},
    {INT2_OID, MAPPING(convert_integer, TYPE("int16"))},
    {INT4_OID, MAPPING(convert_integer, TYPE("int32"))},
    {OID_OID, MAPPING(convert_integer, TYPE("int64"))},
    {JSON_OID, MAPPING(convert_string, DATA("string", "Json"))},
    {XML_OID, MAPPING(convert_string, DATA("string", "Xml"))},
    {POINT_OID, MAPPING(convert_point, DATA("struct", "geometry.Point")
        FIELDS(REQUIRED("x", TYPE("double")) "," REQUIRED("y", TYPE("double")) ","
               OPTIONAL("wkb", TYPE("bytes")) "," SRID))},
    {BOX_OID, {convert_string, TYPE("string"), ';'}},
    {FLOAT4_OID, MAPPING(convert_float, TYPE("float"))},
    {FLOAT8_OID, MAPPING(convert_float, TYPE("double"))},
    {DATE_OID, MAPPING(convert_date, TIME("int32", "Date"))},
    {INTERVAL_OID, MAPPING(convert_interval, TIME("int64", "MicroDuration"))},
    {TIMETZ_OID, MAPPING(convert_zoned_time, TIME("string", "ZonedTime"))},
    {UUID_OID, MAPPING(convert_string, DATA("string", "Uuid"))},
    {TSVECTOR_OID, MAPPING(convert_string, DATA("string", "Tsvector"))},
    {JSONB_OID, MAPPING(convert_string, DATA("string", "Json"))},
};

static const struct {
    const char *name;
    Mapping mapping;
} EXTENSIONS[] = {
    {"geography", {convert_geometry, DATA("struct", "geometry.Geography") SHAPE_FIELDS, ':'}},
    {"geometry", {convert_geometry, DATA("struct", "geometry.Geometry") SHAPE_FIELDS, ':'}},
    {"halfvec", MAPPING(convert_vector, DATA("array", "FloatVector") ",\"items\":" SCHEMA(TYPE("float")))},
    {"hstore", MAPPING(convert_hstore, DATA("string", "Json"))},
    {"ltree", MAPPING(convert_string, DATA("string", "Ltree"))},
    {"sparsevec", MAPPING(convert_sparse_vector, DATA("struct", "SparseVector")
        FIELDS(REQUIRED("dimensions", TYPE("int16")) "," REQUIRED("vector", SPARSE_MAP)))},
    {"vector", MAPPING(convert_vector, DATA("array", "DoubleVector") ",\"items\":" SCHEMA(TYPE("double")))},
};
/* clang-format on */

static const Mapping *plain_mapping(uint32_t oid, const char *extension_type)
{
    for (size_t i = 0; i < LENGTH_OF(BUILT_IN); i++) {
        if (BUILT_IN[i].oid == oid)
            return &BUILT_IN[i].mapping;
    }
    for (size_t i = 0; i < LENGTH_OF(EXTENSIONS); i++) {
        if (text_equal(EXTENSIONS[i].name, extension_type))
            return &EXTENSIONS[i].mapping;
    }
    return &STRING;
}

static const Mapping *decimal_mapping(Field *field, uint32_t oid, int32_t typmod, DecimalMode decimals)
{
    if (decimals != DECIMALS_PRECISE)
        return decimals == DECIMALS_STRING ? &STRING_DECIMAL : &DOUBLE_DECIMAL;
    if (oid == MONEY_OID) {
        field->scale = MONEY_SCALE;
        return &DECIMAL;
    }
    if (typmod < LENGTH_BIAS)
        return &VARIABLE_DECIMAL;
    /* A negative scale stands for zeros before the point, which the text spells out. */
    const int packed = typmod - LENGTH_BIAS, scale = (packed & 0x3FF) - (packed & 0x400);
    field->scale = scale < 0 ? 0 : scale;
    field->size = (packed >> 16) + field->scale - scale;
    return &DECIMAL;
}

static const Mapping *time_mapping(Field *field, uint32_t oid, int32_t typmod)
{
    field->scale = typmod >= 0 && typmod < MICROSECOND_DIGITS ? typmod : MICROSECOND_DIGITS;
    if (oid == TIMESTAMPTZ_OID)
        return &ZONED_TIMESTAMP;
    if (field->scale <= MILLISECOND_DIGITS)
        return oid == TIME_OID ? &MILLI_TIME : &MILLI_TIMESTAMP;
    return oid == TIME_OID ? &MICRO_TIME : &MICRO_TIMESTAMP;
}

Field field_of_column(const Table *table, size_t index, DecimalMode decimals)
{
    const Column *column = &table->columns[index];
    const uint32_t base = column->base_type_oid;
    const bool is_array = column->element_type_oid != 0 && base != INT2VECTOR_OID && base != OIDVECTOR_OID;
    const uint32_t oid = is_array ? column->element_type_oid : base;
    const int32_t typmod = column->type_oid == base ? column->typmod : -1; /* a domain's is not in the queue */
    Field field = {.column = column, .index = index, .is_array = is_array};
    if (oid == NUMERIC_OID || oid == MONEY_OID) {
        field.mapping = decimal_mapping(&field, oid, typmod, decimals);
    } else if (oid == TIME_OID || oid == TIMESTAMP_OID || oid == TIMESTAMPTZ_OID) {
        field.mapping = time_mapping(&field, oid, typmod);
    } else if (oid == BIT_OID || oid == VARBIT_OID) {
        field.size = typmod > 0 ? typmod : INT32_MAX;
        field.mapping = typmod == 1 ? &BOOLEAN : &BITS;
    } else {
        field.mapping = plain_mapping(oid, table->columns[index].extension_type);
    }
    return field;
}

void field_use_text(Field *field)
{
    field->mapping = &STRING;
    field->is_array = false;
}

static void add_parameters(const Field *field, Buffer *out)
{
    if (field->mapping == &BITS)
        buffer_format(out, ",\"parameters\":{\"length\":\"%d\"}", field->size);
    if (field->mapping != &DECIMAL)
        return;
    buffer_format(out, ",\"parameters\":{\"scale\":\"%d\"", field->scale);
    if (field->size != 0)
        buffer_format(out, ",\"connect.decimal.precision\":\"%d\"", field->size);
    buffer_add_char(out, '}');
}

void field_add_schema(const Field *field, Buffer *out)
{
    buffer_add_text(out, field->is_array ? "{" TYPE("array") ",\"items\":{" : "{");
    buffer_add_text(out, field->mapping->schema);
    add_parameters(field, out);
    buffer_add_text(out, field->is_array ? ",\"optional\":true}" : "");
    buffer_format(out, ",\"optional\":%s,\"field\":", field->required ? "false" : "true");
    json_add_text(out, field->column->name);
    buffer_add_char(out, '}');
}

/* Debezium's placeholder for a value that the log does not repeat, in the types that have one. */
static bool add_unavailable(const Field *field, Buffer *out)
{
    Converter *const convert = field->mapping->convert;
    buffer_add_text(out, field->is_array ? "[" : "");
    if (convert == convert_string) {
        buffer_add_text(out, "\"" UNAVAILABLE "\"");
    } else if (convert == convert_bytea) {
        base64_add(out, UNAVAILABLE, strlen(UNAVAILABLE));
    } else if (convert == convert_hstore) {
        buffer_add_text(out, "\"{\\\"" UNAVAILABLE "\\\":\\\"" UNAVAILABLE "\\\"}\"");
    } else if (convert == convert_integer && field->is_array) {
        for (size_t i = 0; UNAVAILABLE[i]; i++)
            buffer_format(out, i > 0 ? ",%d" : "%d", UNAVAILABLE[i]);
    } else {
        return false;
    }
    buffer_add_text(out, field->is_array ? "]" : "");
    return true;
}

bool field_add_value(const Field *field, const Value *value, Conversion *conversion)
{
    const Mapping *mapping = field->mapping;
    if (value->state == VALUE_UNCHANGED)
        return add_unavailable(field, conversion->out);
    if (!value_has_data(value)) {
        buffer_add_text(conversion->out, "null");
        return true;
    }
    if (value->state == VALUE_BYTES) {
        json_add_bytes(conversion->out, value->data, value->size);
        return mapping->convert == convert_string && !field->is_array;
    }
    const Cursor text = cursor_over(value->data, value->size);
    conversion->scale = field->scale;
    if (!field->is_array)
        return mapping->convert(text, conversion);
    return convert_array(text, mapping->convert, mapping->delimiter ? mapping->delimiter : ',', conversion);
}
