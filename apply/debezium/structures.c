#include "apply/debezium/convert.h"
#include "common/base/digits.h"
#include "common/json/print.h"

#include <stdlib.h>

enum {
    WKB_LITTLE_ENDIAN = 1,
    WKB_POINT = 1,
    WKB_HAS_SRID = 0x20000000,
    LONGEST_FLOAT = 31,
};

static unsigned hex_value(uint8_t digit)
{
    return (digit & 15U) + (digit > '9' ? 9 : 0);
}

static Cursor from_hex(Cursor text, Buffer *bytes)
{
    const size_t size = text.left / 2;
    buffer_clear(bytes);
    uint8_t *to = buffer_reserve(bytes, size);
    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)(hex_value(text.next[2 * i]) << 4 | hex_value(text.next[2 * i + 1]));
    return cursor_over(to, size);
}

bool convert_bytea(Cursor text, Conversion *conversion)
{
    if (!cursor_accept(&text, "\\x"))
        return false;
    const Cursor bytes = from_hex(text, &conversion->bytes);
    base64_add(conversion->out, bytes.next, bytes.left);
    return true;
}

/* Takes the rest of a quoted string, in which a backslash hides the next byte. */
static Cursor take_quoted(Cursor *text, Buffer *scratch)
{
    buffer_clear(scratch);
    buffer_reserve(scratch, 0);
    for (uint8_t byte; (byte = cursor_u8(text)) != '"' && !text->overrun;)
        buffer_add_u8(scratch, byte == '\\' ? cursor_u8(text) : byte);
    return cursor_over(scratch->data, scratch->size);
}

static bool add_hstore_item(Cursor *text, Buffer *scratch, Buffer *json)
{
    if (!cursor_accept(text, "\"")) {
        buffer_add_text(json, "null");
        return cursor_accept(text, "NULL");
    }
    const Cursor item = take_quoted(text, scratch);
    json_add_string(json, item.next, item.left);
    return !text->overrun;
}

/* A JSON object, inside a string. */
bool convert_hstore(Cursor text, Conversion *conversion)
{
    Buffer json = {0};
    bool valid = true;
    buffer_add_char(&json, '{');
    for (bool first = true; valid && text.left > 0; first = false) {
        buffer_add_text(&json, first ? "" : ",");
        valid = (first || cursor_accept(&text, ", ")) && add_hstore_item(&text, &conversion->bytes, &json) &&
                cursor_accept(&text, "=>");
        buffer_add_char(&json, ':');
        valid = valid && add_hstore_item(&text, &conversion->bytes, &json);
    }
    buffer_add_char(&json, '}');
    json_add_string(conversion->out, json.data, json.size);
    buffer_free(&json);
    return valid;
}

/* Appends a coordinate both to the output and to the well-known binary. */
static bool add_coordinate(Cursor text, Conversion *conversion)
{
    char digits[LONGEST_FLOAT + 1] = "";
    if (!text.next || text.left > LONGEST_FLOAT)
        return false;
    memcpy(digits, text.next, text.left);
    const double value = strtod(digits, NULL);
    buffer_add(&conversion->bytes, &value, sizeof value);
    return convert_float(text, conversion);
}

bool convert_point(Cursor text, Conversion *conversion)
{
    Buffer *out = conversion->out, *wkb = &conversion->bytes;
    buffer_clear(wkb);
    buffer_add_u8(wkb, WKB_LITTLE_ENDIAN);
    buffer_add_u32(wkb, WKB_POINT);
    buffer_add_text(out, "{\"x\":");
    if (!cursor_accept(&text, "(") || !add_coordinate(text_until(&text, ","), conversion))
        return false;
    buffer_add_text(out, ",\"y\":");
    if (!cursor_accept(&text, ",") || !add_coordinate(text_until(&text, ")"), conversion))
        return false;
    buffer_add_text(out, ",\"wkb\":");
    base64_add(out, wkb->data, wkb->size);
    buffer_add_text(out, ",\"srid\":null}");
    return true;
}

bool convert_geometry(Cursor text, Conversion *conversion)
{
    Buffer *out = conversion->out;
    Cursor wkb = from_hex(text, &conversion->bytes);
    buffer_add_text(out, "{\"wkb\":");
    base64_add(out, wkb.next, wkb.left);
    const bool little_endian = cursor_u8(&wkb) == WKB_LITTLE_ENDIAN;
    buffer_add_text(out, ",\"srid\":");
    if (cursor_u32(&wkb) & WKB_HAS_SRID)
        buffer_add_signed(out, (int32_t)cursor_u32(&wkb));
    else
        buffer_add_text(out, "null");
    buffer_add_char(out, '}');
    return little_endian && !wkb.overrun;
}

bool convert_vector(Cursor text, Conversion *conversion)
{
    const char *before = "[";
    do {
        buffer_add_text(conversion->out, before);
        if (!cursor_accept(&text, before) || !convert_float(text_until(&text, ",]"), conversion))
            return false;
        before = ",";
    } while (!text_is(text, "]"));
    buffer_add_char(conversion->out, ']');
    return true;
}

static bool add_int16(Cursor text, Conversion *conversion)
{
    const size_t most = strlen("32767");
    return (text.left < most || (text.left == most && memcmp(text.next, "32767", most) <= 0)) &&
           convert_integer(text, conversion);
}

/* {1:0.5,3:2}/5. Connect writes a map whose keys are not strings as a list of pairs. */
bool convert_sparse_vector(Cursor text, Conversion *conversion)
{
    Buffer *out = conversion->out;
    buffer_add_text(out, "{\"vector\":[");
    for (const char *before = "{"; cursor_accept(&text, before) && text_has_digit(&text); before = ",") {
        buffer_add_text(out, *before == ',' ? ",[" : "[");
        if (!add_int16(text_until(&text, ":"), conversion) || !cursor_accept(&text, ":"))
            return false;
        buffer_add_char(out, ',');
        if (!convert_float(text_until(&text, ",}"), conversion))
            return false;
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "],\"dimensions\":");
    const bool fits = cursor_accept(&text, "}/") && add_int16(text, conversion);
    buffer_add_char(out, '}');
    return fits;
}

static bool add_element(Cursor *text, Converter *convert, const char *stops, Conversion *conversion)
{
    if (cursor_accept(text, "\"")) {
        const Cursor element = take_quoted(text, &conversion->element);
        return !text->overrun && convert(element, conversion);
    }
    const Cursor element = text_until(text, stops);
    if (!text_is(element, "NULL"))
        return element.left > 0 && convert(element, conversion);
    buffer_add_text(conversion->out, "null");
    return true;
}

/* A Connect array has one dimension and no bounds. */
bool convert_array(Cursor text, Converter *convert_element, char delimiter, Conversion *conversion)
{
    const char stops[] = {'{', '}', delimiter, '\0'}, *separator = stops + 2;
    if (!cursor_accept(&text, "{"))
        return false;
    buffer_add_char(conversion->out, '[');
    while (!text_is(text, "}")) {
        if (!add_element(&text, convert_element, stops, conversion))
            return false;
        if (text_is(text, "}"))
            break;
        if (!cursor_accept(&text, separator) || text_is(text, "}"))
            return false;
        buffer_add_char(conversion->out, ',');
    }
    buffer_add_char(conversion->out, ']');
    return true;
}
