/* A numeric is a header of one or two 16-bit words, then groups of four decimal digits, highest first. Groups of zeros
 * at either end are not stored. */
#include "dict/types/outputs.h"

enum {
    FORM_MASK = 0xC000,
    FORM_NEGATIVE = 0x4000,
    FORM_SHORT = 0x8000,
    FORM_SPECIAL = 0xC000,
    SPECIAL_NAN = 0xC000,
    SPECIAL_INFINITY = 0xD000,
    SPECIAL_MINUS_INFINITY = 0xF000,
    SHORT_NEGATIVE = 0x2000,
    GROUP_DIGITS = 4,
    GROUP_LIMIT = 10000,
};

typedef struct {
    bool negative;
    int weight; /* the first group counts 10000^weight */
    int scale;  /* digits after the point */
    const uint8_t *groups;
    int count;
} Numeric;

static inline unsigned group_at(const Numeric *numeric, int index)
{
    return (unsigned)index < (unsigned)numeric->count ? load_u16(numeric->groups + 2 * (size_t)index) : 0;
}

static inline uint32_t text_of_group(unsigned group)
{
    const size_t hundreds = group / 100, rest = group % 100;
    return load_u16(DIGIT_PAIRS + 2 * hundreds) | (uint32_t)load_u16(DIGIT_PAIRS + 2 * rest) << 16;
}

static inline uint8_t *put_group(uint8_t *at, unsigned group)
{
    const uint32_t text = text_of_group(group);
    return mempcpy(at, &text, sizeof text);
}

/* Without its leading zeros, but it writes four bytes all the same. */
static inline uint8_t *put_first_group(uint8_t *at, unsigned group)
{
    const unsigned zeros = (group < 1000) + (group < 100) + (group < 10);
    const uint32_t text = text_of_group(group) >> 8 * zeros;
    return (uint8_t *)mempcpy(at, &text, sizeof text) - zeros;
}

static bool add_finite(const Numeric *numeric, Buffer *out)
{
    for (int i = 0; i < numeric->count; i++) {
        if (load_u16(numeric->groups + 2 * (size_t)i) >= GROUP_LIMIT)
            return false;
    }
    const int whole_groups = numeric->weight < 0 ? 1 : numeric->weight + 1;
    uint8_t *at = buffer_reserve(out, (size_t)(whole_groups + 2) * GROUP_DIGITS + (size_t)numeric->scale);
    *at = '-';
    at = put_first_group(at + numeric->negative, numeric->weight < 0 ? 0 : group_at(numeric, 0));
    for (int i = 1; i < whole_groups; i++)
        at = put_group(at, group_at(numeric, i));

    if (numeric->scale > 0) {
        *at++ = '.';
        for (int done = 0, i = numeric->weight + 1; done < numeric->scale; done += GROUP_DIGITS)
            put_group(at + done, group_at(numeric, i++));
    }
    buffer_extend_to(out, at + numeric->scale);
    return true;
}

static bool add_special(unsigned header, Buffer *out)
{
    if (header != SPECIAL_NAN && header != SPECIAL_INFINITY && header != SPECIAL_MINUS_INFINITY)
        return false;
    buffer_add_text(out, header == SPECIAL_NAN ? "NaN" : header == SPECIAL_INFINITY ? "Infinity" : "-Infinity");
    return true;
}

static bool add_numeric(const uint8_t *bytes, size_t size, Buffer *out)
{
    Cursor in = cursor_over(bytes, size);
    const int header = cursor_u16(&in), form = header & FORM_MASK;
    Numeric numeric;
    if (form == FORM_SPECIAL)
        return add_special((unsigned)header, out);
    if (form == FORM_SHORT) {
        numeric.negative = header & SHORT_NEGATIVE;
        numeric.scale = header >> 7 & 0x3F;
        numeric.weight = (header & 0x3F) - (header & 0x40);
    } else {
        numeric.negative = form == FORM_NEGATIVE;
        numeric.scale = header & ~FORM_MASK;
        numeric.weight = (int16_t)cursor_u16(&in);
    }
    numeric.groups = in.next;
    numeric.count = (int)(in.left / 2);
    return !in.overrun && in.left % 2 == 0 && add_finite(&numeric, out);
}

bool output_numeric(const Input *input, Buffer *out)
{
    return add_numeric(input->bytes, input->size, out);
}

bool numeric_add_embedded(Datum area, Buffer *out)
{
    size_t offset = 0;
    Datum datum;
    return field_take(area, &offset, LENGTH_VARLENA, 1, &datum) && varlena_plain_payload(datum, &datum) &&
           add_numeric(datum.bytes, datum.size, out);
}
