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
    return index >= 0 && index < numeric->count ? load_u16(numeric->groups + 2 * (size_t)index) : 0;
}

static inline uint8_t *put_group(uint8_t *at, unsigned group)
{
    return digits_put_pair(digits_put_pair(at, group / 100), group % 100);
}

static bool add_finite(const Numeric *numeric, Buffer *out)
{
    for (int i = 0; i < numeric->count; i++) {
        if (group_at(numeric, i) >= GROUP_LIMIT)
            return false;
    }
    const int whole_groups = numeric->weight < 0 ? 1 : numeric->weight + 1;
    uint8_t *at = buffer_reserve(out, (size_t)(whole_groups + 2) * GROUP_DIGITS + (size_t)numeric->scale);
    *at = '-';
    at = digits_put_unsigned(at + numeric->negative, numeric->weight < 0 ? 0 : group_at(numeric, 0));
    for (int i = 1; i < whole_groups; i++)
        at = put_group(at, group_at(numeric, i));

    if (numeric->scale > 0) {
        *at++ = '.';
        for (int done = 0; done < numeric->scale; done += GROUP_DIGITS)
            put_group(at + done, group_at(numeric, numeric->weight + 1 + done / GROUP_DIGITS));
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
