#include "common/base/digits.h"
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

/* Four bytes as eight lower-case digits, all at once. */
static inline uint64_t hex_of(const uint8_t *bytes)
{
    const uint64_t ones = UINT64_MAX / 0xFF;
    uint64_t spread = load_u32(bytes);
    spread = (spread | spread << 16) & UINT64_C(0x0000FFFF0000FFFF);
    spread = (spread | spread << 8) & UINT64_C(0x00FF00FF00FF00FF);
    const uint64_t digits = (spread >> 4 | spread << 8) & ones * 0x0F;
    const uint64_t is_letter = (digits + ones * 6) >> 4 & ones;
    return digits + ones * '0' + is_letter * ('a' - '0' - 10);
}

static inline uint8_t *put_parted(uint8_t *at, uint64_t digits)
{
    const uint32_t halves[] = {(uint32_t)digits, (uint32_t)(digits >> 32)};
    for (size_t i = 0; i < LENGTH_OF(halves); i++) {
        *at++ = '-';
        at = mempcpy(at, &halves[i], sizeof halves[i]);
    }
    return at;
}

bool output_uuid(const Input *input, Buffer *out)
{
    const uint8_t *bytes = input->bytes;
    const uint64_t first = hex_of(bytes), last = hex_of(bytes + 12);
    uint8_t *at = mempcpy(buffer_reserve(out, 36), &first, sizeof first);
    at = put_parted(put_parted(at, hex_of(bytes + 4)), hex_of(bytes + 8));
    buffer_extend_to(out, mempcpy(at, &last, sizeof last));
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
