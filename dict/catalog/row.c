#include "dict/catalog/row.h"

#include "common/base/crc32c.h"
#include "common/pg/oids.h"

enum {
    VARLENA_HEADER_SIZE = 4,
};

bool row_read(Database *database, Catalog catalog, Datum tuple, Row *row)
{
    const Layout *layout = &database->layouts[catalog];
    row->database = database;
    row->catalog = catalog;
    row->tuple = tuple;
    Tuple parsed;
    Error error;
    if (tuple_from_record(tuple.bytes, tuple.size, &parsed, &error) &&
        tuple_deform(&parsed, layout->attributes, layout->count, row->columns, &error))
        return true;
    return store_damaged(database->store, "a row of %s is malformed: %s", CATALOGS[catalog].name, error.message);
}

Datum row_datum(const Row *row, const char *column)
{
    Layout *layout = &row->database->layouts[row->catalog];
    const Attribute *end = layout->attributes + layout->count;
    const Attribute *attribute = map_get(&layout->by_name, (uintptr_t)column);
    if (!attribute) {
        for (attribute = layout->attributes; attribute < end && strcmp(attribute->name, column) != 0;)
            attribute++;
        map_put(&layout->by_name, (uintptr_t)column, (void *)attribute);
    }
    return attribute < end ? row->columns[attribute - layout->attributes] : (Datum){0};
}

int64_t row_int(const Row *row, const char *column)
{
    const Datum datum = row_datum(row, column);
    switch (datum.size) {
    case sizeof(int16_t):
        return (int16_t)load_u16(datum.bytes);
    case sizeof(int32_t):
        return (int32_t)load_u32(datum.bytes);
    case sizeof(int64_t):
        return (int64_t)load_u64(datum.bytes);
    default:
        return 0;
    }
}

uint32_t row_oid(const Row *row, const char *column)
{
    return (uint32_t)row_int(row, column);
}

float row_float(const Row *row, const char *column)
{
    const uint32_t bits = row_oid(row, column);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

char row_char(const Row *row, const char *column)
{
    const Datum datum = row_datum(row, column);
    return (char)(datum.size == 1 ? datum.bytes[0] : 0);
}

bool row_bool(const Row *row, const char *column)
{
    return row_char(row, column) != 0;
}

const char *row_name(const Row *row, const char *column)
{
    const Datum datum = row_datum(row, column);
    return datum.size == NAME_BYTES && memchr(datum.bytes, 0, NAME_BYTES) ? (const char *)datum.bytes : "";
}

Datum row_payload(const Row *row, const char *column, Buffer *scratch)
{
    const Datum datum = row_datum(row, column);
    Datum payload = {0};
    Error error;
    if (!datum.bytes || varlena_is_external(datum))
        return payload;
    if (varlena_unpack(datum, scratch, &payload, &error))
        return payload;
    store_damaged(row->database->store, "%s.%s is malformed: %s", CATALOGS[row->catalog].name, column, error.message);
    return (Datum){0};
}

uint32_t row_id(const Row *row)
{
    return row->columns[0].size == sizeof(uint32_t) ? load_u32(row->columns[0].bytes) : 0;
}

bool row_differs(const Row *left, const Row *right, const char *const *columns)
{
    for (; *columns; columns++) {
        const Datum first = row_datum(left, *columns);
        const Datum second = row_datum(right, *columns);
        if (first.size != second.size || (first.size > 0 && memcmp(first.bytes, second.bytes, first.size) != 0))
            return true;
    }
    return false;
}

/* A value that is out of line counts by its pointer, which changes whenever the value does. */
uint32_t row_fingerprint(const Row *row, const char *const *columns)
{
    uint32_t sum = 0;
    for (; *columns; columns++) {
        const Datum datum = row_datum(row, *columns);
        sum = crc32c(sum, datum.bytes ? datum.bytes : (const uint8_t *)"", datum.bytes ? datum.size : 1);
    }
    return sum | 1;
}

/* Catalog arrays have one dimension and no nulls. Leaves the cursor at the first element, and returns their number. */
static size_t array_open(Datum payload, Cursor *cursor, uint32_t *element_type)
{
    *cursor = cursor_over(payload.bytes, payload.size);
    const uint32_t dimensions = cursor_u32(cursor);
    const uint32_t null_bitmap = cursor_u32(cursor);
    *element_type = cursor_u32(cursor);
    const uint32_t count = cursor_u32(cursor);
    cursor_u32(cursor);
    return !cursor->overrun && dimensions == 1 && null_bitmap == 0 ? count : 0;
}

void row_numbers(const Row *row, const char *column, NumberList *list)
{
    Buffer scratch = {0};
    Cursor cursor;
    uint32_t type;
    const size_t count = array_open(row_payload(row, column, &scratch), &cursor, &type);
    for (list->count = 0; list->count < count && list->count < NUMBER_LIST_MAX && cursor.left > 0; list->count++)
        list->items[list->count] = type == INT2_OID ? (uint32_t)(int16_t)cursor_u16(&cursor) : cursor_u32(&cursor);
    buffer_free(&scratch);
}

size_t row_texts(const Row *row, const char *column, Buffer *texts)
{
    Buffer scratch = {0};
    Cursor cursor;
    uint32_t type;
    const size_t count = array_open(row_payload(row, column, &scratch), &cursor, &type);
    size_t added = 0;
    for (; added < count; added++) {
        const size_t size = (cursor_u32(&cursor) >> 2) - (size_t)VARLENA_HEADER_SIZE;
        const uint8_t *text = cursor_take(&cursor, size);
        if (!text)
            break;
        buffer_add(texts, text, strnlen((const char *)text, size));
        buffer_add_char(texts, '\0');
        cursor_take(&cursor, -size % VARLENA_HEADER_SIZE);
    }
    buffer_free(&scratch);
    return added;
}
