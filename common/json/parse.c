#include "common/json/parse.h"

#include "common/base/buffer.h"

/* Jansson reads only UTF-8, so each byte past ASCII passes through it as the Latin-1 character of that number. */
static void widen(const char *text, Buffer *wide)
{
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        if (*byte >= 0x80)
            buffer_add_u8(wide, 0xC0 | *byte >> 6);
        buffer_add_u8(wide, *byte >= 0x80 ? *byte & 0xBF : *byte);
    }
}

static void narrow_string(json_t *string, Buffer *scratch)
{
    const uint8_t *wide = (const uint8_t *)json_string_value(string);
    buffer_clear(scratch);
    for (size_t at = 0, size = json_string_length(string); at < size; at++) {
        uint8_t byte = wide[at];
        if (byte >= 0x80 && at + 1 < size)
            byte = (uint8_t)(byte << 6 | (wide[++at] & 0x3F));
        buffer_add_u8(scratch, byte);
    }
    json_string_set_nocheck(string, buffer_text(scratch));
}

static void narrow(json_t *tree, Buffer *scratch)
{
    if (json_is_string(tree))
        narrow_string(tree, scratch);
    for (size_t index = 0; index < json_array_size(tree); index++)
        narrow(json_array_get(tree, index), scratch);
    for (void *member = json_object_iter(tree); member; member = json_object_iter_next(tree, member))
        narrow(json_object_iter_value(member), scratch);
}

json_t *tree_parse(const char *text)
{
    json_t *tree = json_loads(text, 0, NULL);
    if (tree)
        return tree;
    Buffer scratch = {0};
    widen(text, &scratch);
    tree = json_loads(buffer_text(&scratch), 0, NULL);
    narrow(tree, &scratch);
    buffer_free(&scratch);
    return tree;
}
