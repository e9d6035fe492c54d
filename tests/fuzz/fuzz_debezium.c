/* The first byte picks a converter, and whether it is an array's; the rest is text. What converts must be JSON. */
#include "apply/debezium/convert.h"
#include "common/base/text.h"

#include <jansson.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Converter *const CONVERTERS[] = {
    convert_boolean,
    convert_integer,
    convert_float,
    convert_decimal,
    convert_variable_decimal,
    convert_decimal_to_string,
    convert_decimal_to_float,
    convert_bits,
    convert_date,
    convert_time,
    convert_timestamp,
    convert_zoned_time,
    convert_zoned_timestamp,
    convert_interval,
    convert_string,
    convert_bytea,
    convert_hstore,
    convert_point,
    convert_geometry,
    convert_vector,
    convert_sparse_vector,
};

static bool is_json(const Buffer *text)
{
    json_error_t fault;
    json_t *tree = json_loadb((const char *)text->data, text->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    json_decref(tree);
    return tree || json_error_code(&fault) == json_error_numeric_overflow;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || !utf8_is_valid(data + 1, size - 1))
        return 0;
    Buffer out = {0};
    Conversion conversion = {.out = &out, .scale = (int)(size % 7)};
    Converter *const convert = CONVERTERS[(data[0] & 0x7F) % LENGTH_OF(CONVERTERS)];
    const Cursor text = cursor_over(data + 1, size - 1);
    if ((data[0] & 0x80 ? convert_array(text, convert, ',', &conversion) : convert(text, &conversion)) &&
        !is_json(&out))
        abort();
    buffer_free(&out);
    buffer_free(&conversion.bytes);
    buffer_free(&conversion.element);
    return 0;
}
