#include "common/json/tree.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_DEPTH = 256
};

/* These numbers are stored. */
typedef enum {
    NODE_NULL = 0,
    NODE_FALSE = 1,
    NODE_TRUE = 2,
    NODE_INTEGER = 3,
    NODE_REAL = 4,
    NODE_STRING = 5,
    NODE_ARRAY = 6,
    NODE_OBJECT = 7,
} NodeKind;

json_t *tree_string(const char *text)
{
    return text ? json_string_nocheck(text) : json_null();
}

void tree_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value ? value : json_null());
}

void tree_set_text(json_t *object, const char *key, const char *text)
{
    tree_set(object, key, tree_string(text));
}

void tree_set_int(json_t *object, const char *key, int64_t value)
{
    tree_set(object, key, json_integer(value));
}

void tree_set_bool(json_t *object, const char *key, bool value)
{
    tree_set(object, key, json_boolean(value));
}

void tree_set_scn(json_t *object, const char *key, Scn scn)
{
    tree_set_text(object, key, scn ? scn_text(scn).text : NULL);
}

void tree_set_time(json_t *object, const char *key, Timestamp time)
{
    tree_set_text(object, key, time ? timestamp_text(time).text : NULL);
}

void tree_set_u64(json_t *object, const char *key, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    tree_set_text(object, key, text);
}

void tree_set_error(json_t *object, const char *key, const Error *error)
{
    json_t *problem = json_object();
    tree_set_text(problem, "message", error->message);
    tree_set_text(problem, "hint", error->hint[0] ? error->hint : NULL);
    tree_set(object, key, problem);
}

json_t *tree_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        tree_set(object, key, json_object());
    return json_object_get(object, key);
}

json_t *tree_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        tree_set(object, key, json_array());
    return json_object_get(object, key);
}

const char *tree_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *tree_text_or_empty(const json_t *object, const char *key)
{
    const char *text = tree_text(object, key);
    return text ? text : "";
}

int64_t tree_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool tree_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

Scn tree_scn(const json_t *object, const char *key)
{
    Scn scn;
    return scn_parse(tree_text_or_empty(object, key), &scn) ? scn : 0;
}

Timestamp tree_time(const json_t *object, const char *key)
{
    const char *text = tree_text(object, key);
    Timestamp time;
    Error ignored;
    return text && timestamp_parse(text, &time, &ignored) ? time : 0;
}

uint64_t tree_u64(const json_t *object, const char *key)
{
    uint64_t value;
    return text_parse_u64(tree_text_or_empty(object, key), &value) ? value : 0;
}

static void encode_counted(Buffer *out, NodeKind kind, size_t count)
{
    buffer_add_u8(out, (uint8_t)kind);
    buffer_add_u32(out, (uint32_t)count);
}

void tree_encode(Buffer *out, const json_t *tree)
{
    const char *key;
    json_t *member;
    if (json_is_object(tree)) {
        encode_counted(out, NODE_OBJECT, json_object_size(tree));
        json_object_foreach((json_t *)tree, key, member) {
            buffer_add_string(out, key);
            tree_encode(out, member);
        }
    } else if (json_is_array(tree)) {
        encode_counted(out, NODE_ARRAY, json_array_size(tree));
        for (size_t at = 0; at < json_array_size(tree); at++)
            tree_encode(out, json_array_get(tree, at));
    } else if (json_is_string(tree)) {
        encode_counted(out, NODE_STRING, json_string_length(tree));
        buffer_add(out, json_string_value(tree), json_string_length(tree));
    } else if (json_is_integer(tree)) {
        buffer_add_u8(out, NODE_INTEGER);
        buffer_add_u64(out, (uint64_t)json_integer_value(tree));
    } else if (json_is_real(tree)) {
        const double real = json_real_value(tree);
        buffer_add_u8(out, NODE_REAL);
        buffer_add(out, &real, sizeof real);
    } else {
        buffer_add_u8(out, json_is_true(tree) ? NODE_TRUE : json_is_false(tree) ? NODE_FALSE : NODE_NULL);
    }
}

static json_t *decode_node(Cursor *cursor, int depth);

static json_t *decode_members(Cursor *cursor, json_t *container, int depth)
{
    for (uint32_t left = cursor_u32(cursor); left > 0 && !cursor->overrun; left--) {
        const char *key = json_is_object(container) ? cursor_string(cursor) : NULL;
        json_t *member = decode_node(cursor, depth + 1);
        if (!member)
            cursor->overrun = true;
        else if (key)
            tree_set(container, key, member);
        else
            json_array_append_new(container, member);
    }
    return container;
}

static json_t *decode_node(Cursor *cursor, int depth)
{
    switch (depth < MAX_DEPTH ? cursor_u8(cursor) : UINT8_MAX) {
    case NODE_NULL:
        return json_null();
    case NODE_FALSE:
        return json_false();
    case NODE_TRUE:
        return json_true();
    case NODE_INTEGER:
        return json_integer((json_int_t)cursor_u64(cursor));
    case NODE_REAL: {
        const uint64_t bits = cursor_u64(cursor);
        double real;
        memcpy(&real, &bits, sizeof real);
        return json_real(real);
    }
    case NODE_STRING: {
        const size_t size = cursor_u32(cursor);
        return json_stringn_nocheck((const char *)cursor_take(cursor, size), size);
    }
    case NODE_ARRAY:
        return decode_members(cursor, json_array(), depth);
    case NODE_OBJECT:
        return decode_members(cursor, json_object(), depth);
    default:
        return NULL;
    }
}

json_t *tree_decode(Cursor *cursor)
{
    json_t *tree = decode_node(cursor, 0);
    if (!cursor->overrun)
        return tree;
    json_decref(tree);
    return NULL;
}
