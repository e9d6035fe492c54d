#include "dict/types/outputs.h"

#include <stdlib.h>

enum {
    FIRST_VERSION_WITH_OCTAL_CHARS = 15
};

bool output_text(const Input *input, Buffer *out)
{
    buffer_add(out, input->bytes, input->size);
    return true;
}

bool output_name(const Input *input, Buffer *out)
{
    const size_t size = strnlen((const char *)input->bytes, input->size);
    buffer_add(out, input->bytes, size);
    return size < input->size;
}

bool output_char(const Input *input, Buffer *out)
{
    const uint8_t byte = input->bytes[0];
    if (byte >= 0x80 && input->renderer->settings.major_version >= FIRST_VERSION_WITH_OCTAL_CHARS)
        buffer_format(out, "\\%o", byte);
    else if (byte != 0)
        buffer_add_u8(out, byte);
    return true;
}

bool output_bytea(const Input *input, Buffer *out)
{
    buffer_add_text(out, "\\x");
    buffer_add_hex(out, input->bytes, input->size, HEX_LOWER);
    return true;
}

bool output_bits(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u32(&in);
    if (in.overrun || in.left != (count + 7) / 8 || !render_has_room(input->renderer, out, count))
        return false;
    uint8_t *at = buffer_reserve(out, count);
    for (size_t i = 0; i < count; i++)
        at[i] = (uint8_t)('0' + (in.next[i / 8] >> (7 - i % 8) & 1));
    out->size += count;
    return true;
}

bool output_uuid(const Input *input, Buffer *out)
{
    static const uint8_t PLACES[] = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
    const size_t size = 36;
    uint8_t *at = memset(buffer_reserve(out, size), '-', size);
    const uint8_t *bytes = input->bytes;
    for (size_t i = 0; i < LENGTH_OF(PLACES); i++) {
        const uint8_t byte = bytes[i];
        at[PLACES[i]] = (uint8_t)HEX_LOWER[byte >> 4];
        at[PLACES[i] + 1] = (uint8_t)HEX_LOWER[byte & 15];
    }
    out->size += size;
    return true;
}

static int compare_label(const void *key, const void *item)
{
    const uint32_t wanted = load_u32(key), found = ((const EnumLabel *)item)->oid;
    return (wanted > found) - (wanted < found);
}

bool output_enum(const Input *input, Buffer *out)
{
    const Type *type = input->type;
    const EnumLabel *label =
        type->label_count ? bsearch(input->bytes, type->labels, type->label_count, sizeof *label, compare_label) : NULL;
    if (label)
        buffer_add_text(out, label->label);
    return label != NULL;
}
