#include "common/json/encoded.h"

enum {
    MAX_DEPTH = 256,
    COUNTED_HEADER_SIZE = 1 + sizeof(uint32_t),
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

static void skip_node(Cursor *cursor, int depth)
{
    const uint8_t kind = depth < MAX_DEPTH ? cursor_u8(cursor) : UINT8_MAX;
    if (kind == NODE_INTEGER || kind == NODE_REAL) {
        cursor_take(cursor, sizeof(uint64_t));
    } else if (kind == NODE_STRING) {
        cursor_take(cursor, cursor_u32(cursor));
    } else if (kind == NODE_ARRAY || kind == NODE_OBJECT) {
        for (uint32_t left = cursor_u32(cursor); left > 0 && !cursor->overrun; left--) {
            if (kind == NODE_OBJECT)
                cursor_string(cursor);
            skip_node(cursor, depth + 1);
        }
    } else if (kind > NODE_OBJECT) {
        cursor->overrun = true;
    }
}

Encoded encoded_take(Cursor *cursor)
{
    const Cursor start = *cursor;
    skip_node(cursor, 0);
    return cursor->overrun ? (Encoded){0} : (Encoded){start.next, start.left - cursor->left};
}

json_t *encoded_decode(Encoded node)
{
    Cursor cursor = cursor_over(node.bytes, node.size);
    return tree_decode(&cursor);
}

static bool is_of_kind(Encoded node, NodeKind kind)
{
    return node.size > 0 && node.bytes[0] == kind;
}

void encoded_extend(Buffer *out, Encoded object, const char *key, const json_t *value)
{
    const EncodedMembers members = encoded_members(is_of_kind(object, NODE_OBJECT) ? object : (Encoded){0});
    encode_counted(out, NODE_OBJECT, members.left + 1);
    buffer_add(out, members.rest.next, members.rest.left);
    buffer_add_string(out, key);
    tree_encode(out, value);
}

bool encoded_is_array(Encoded node)
{
    return is_of_kind(node, NODE_ARRAY);
}

bool encoded_bool(Encoded node)
{
    return is_of_kind(node, NODE_TRUE);
}

int64_t encoded_int(Encoded node)
{
    return is_of_kind(node, NODE_INTEGER) ? (int64_t)load_u64(node.bytes + 1) : 0;
}

char encoded_letter(Encoded node)
{
    return (char)(is_of_kind(node, NODE_STRING) && node.size > COUNTED_HEADER_SIZE ? node.bytes[COUNTED_HEADER_SIZE]
                                                                                   : 0);
}

const char *encoded_text(Encoded node, Arena *arena)
{
    return is_of_kind(node, NODE_STRING)
               ? arena_copy(arena, node.bytes + COUNTED_HEADER_SIZE, node.size - COUNTED_HEADER_SIZE)
               : NULL;
}

EncodedMembers encoded_members(Encoded node)
{
    if (!is_of_kind(node, NODE_OBJECT) && !is_of_kind(node, NODE_ARRAY))
        return (EncodedMembers){0};
    return (EncodedMembers){.rest = cursor_over(node.bytes + COUNTED_HEADER_SIZE, node.size - COUNTED_HEADER_SIZE),
                            .left = load_u32(node.bytes + 1),
                            .has_keys = is_of_kind(node, NODE_OBJECT)};
}

bool encoded_next(EncodedMembers *members)
{
    if (members->left == 0)
        return false;
    members->left--;
    members->key = members->has_keys ? cursor_string(&members->rest) : "";
    members->value = encoded_take(&members->rest);
    return true;
}

Encoded encoded_member(Encoded object, const char *key)
{
    for (EncodedMembers members = encoded_members(object); encoded_next(&members);) {
        if (strcmp(members.key, key) == 0)
            return members.value;
    }
    return (Encoded){0};
}
