#include "apply/postgres/write/binary.h"

#include <errno.h>
#include <stdlib.h>

enum {
    DATE_SIZE = sizeof "2026-01-05" - 1,
    TIMESTAMP_SIZE = sizeof "2026-01-05 09:30:00" - 1,
    UUID_SIZE = 36,
    NUMERIC_MAX_SIZE = 1000,
    NUMERIC_NEGATIVE = 0x4000,
    JSONB_VERSION = 1,
};

static void add_u64(Buffer *out, uint64_t value)
{
    buffer_add_u64(out, __builtin_bswap64(value));
}

static size_t count_digits(const char *text, size_t size)
{
    size_t count = 0;
    while (count < size && text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* -1 unless it is all digits. At most 18 of them. */
static int64_t read_digits(const char *text, size_t size)
{
    int64_t value = 0;
    for (size_t at = 0; at < size; at++) {
        if (text[at] < '0' || text[at] > '9')
            return -1;
        value = value * 10 + (text[at] - '0');
    }
    return value;
}

static bool read_integer(const char *text, size_t size, int64_t most, int64_t *value)
{
    const bool negative = size > 0 && text[0] == '-';
    const size_t digits = size - negative;
    if (digits == 0 || digits > 19)
        return false;
    const int64_t tens = read_digits(text + negative, digits - 1);
    const int64_t units = read_digits(text + size - 1, 1);
    if (tens < 0 || units < 0 || tens > (most - units) / 10)
        return false;
    *value = negative ? -(tens * 10 + units) : tens * 10 + units;
    return true;
}

static bool add_smallint(Buffer *out, const char *text, size_t size)
{
    int64_t value = 0;
    const bool read = read_integer(text, size, INT16_MAX, &value);
    binary_add_u16(out, (uint16_t)value);
    return read;
}

static bool add_integer(Buffer *out, const char *text, size_t size)
{
    int64_t value = 0;
    const bool read = read_integer(text, size, INT32_MAX, &value);
    binary_add_u32(out, (uint32_t)value);
    return read;
}

static bool add_bigint(Buffer *out, const char *text, size_t size)
{
    int64_t value = 0;
    const bool read = read_integer(text, size, INT64_MAX, &value);
    add_u64(out, (uint64_t)value);
    return read;
}

static bool add_boolean(Buffer *out, const char *text, size_t size)
{
    buffer_add_u8(out, size == 1 && text[0] == 't');
    return size == 1 && (text[0] == 't' || text[0] == 'f');
}

static bool add_text(Buffer *out, const char *text, size_t size)
{
    buffer_add(out, text, size);
    return true;
}

static bool add_jsonb(Buffer *out, const char *text, size_t size)
{
    buffer_add_u8(out, JSONB_VERSION);
    return add_text(out, text, size);
}

static bool add_float(Buffer *out, const char *text, size_t size, bool is_double)
{
    char copy[32] = {0};
    if (size == 0 || size >= sizeof copy || strspn(memcpy(copy, text, size), "0123456789.e+-") != size)
        return false;
    char *end;
    errno = 0;
    if (is_double)
        add_u64(out, load_u64(&(double){strtod(copy, &end)}));
    else
        binary_add_u32(out, load_u32(&(float){strtof(copy, &end)}));
    return errno == 0 && *end == '\0';
}

static bool add_real(Buffer *out, const char *text, size_t size)
{
    return add_float(out, text, size, false);
}

static bool add_double(Buffer *out, const char *text, size_t size)
{
    return add_float(out, text, size, true);
}

/* Digits in base 10,000, grouped from the decimal point outwards. The server strips leading and trailing zeros. */
static bool add_numeric(Buffer *out, const char *text, size_t size)
{
    const bool negative = size > 0 && text[0] == '-';
    const char *digits = text + negative;
    const size_t whole = count_digits(digits, size - negative);
    const size_t rest = size - negative - whole;
    const size_t scale = rest > 0 && digits[whole] == '.' ? count_digits(digits + whole + 1, rest - 1) : 0;
    if (whole == 0 || size > NUMERIC_MAX_SIZE || rest != (scale ? scale + 1 : 0))
        return false;
    const size_t whole_groups = (whole + 3) / 4;
    const size_t groups = whole_groups + (scale + 3) / 4;
    binary_add_u16(out, (uint16_t)groups);
    binary_add_u16(out, (uint16_t)(whole_groups - 1));
    binary_add_u16(out, negative ? NUMERIC_NEGATIVE : 0);
    binary_add_u16(out, (uint16_t)scale);
    const char *end = text + size;
    unsigned group = 0;
    for (size_t place = whole_groups * 4 - whole; place < groups * 4; place++) {
        digits += digits < end && *digits == '.';
        group = group * 10 + (digits < end ? (unsigned)(*digits++ - '0') : 0);
        if (place % 4 == 3) {
            binary_add_u16(out, (uint16_t)group);
            group = 0;
        }
    }
    return true;
}

static bool add_hex(Buffer *out, const char *text, size_t size)
{
    /* One more than each digit's value, so that 0 means no digit. */
    static const uint8_t DIGITS[256] = {['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16};
    uint8_t *bytes = buffer_reserve(out, size / 2);
    bool valid = size % 2 == 0;
    for (size_t at = 0; at < size / 2; at++) {
        const unsigned high = DIGITS[(uint8_t)text[2 * at]];
        const unsigned low = DIGITS[(uint8_t)text[2 * at + 1]];
        valid &= high && low;
        bytes[at] = (uint8_t)((high - 1) << 4 | (low - 1));
    }
    out->size += size / 2;
    return valid;
}

static bool add_bytea(Buffer *out, const char *text, size_t size)
{
    return size >= 2 && text[0] == '\\' && text[1] == 'x' && add_hex(out, text + 2, size - 2);
}

static bool add_uuid(Buffer *out, const char *text, size_t size)
{
    return size == UUID_SIZE && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' &&
           add_hex(out, text, 8) && add_hex(out, text + 9, 4) && add_hex(out, text + 14, 4) &&
           add_hex(out, text + 19, 4) && add_hex(out, text + 24, 12);
}

/* Days since 2000-01-01. */
static bool read_date(const char *text, int64_t *days)
{
    static const int BEFORE_MONTH[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    enum {
        DAYS_BEFORE_2000 = 730119
    };
    const int64_t year = read_digits(text, 4);
    const int64_t month = read_digits(text + 5, 2);
    const int64_t day = read_digits(text + 8, 2);
    if (text[4] != '-' || text[7] != '-' || year < 1 || month < 1 || month > 12 || day < 1)
        return false;
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    const int64_t years = year - 1;
    *days = years * 365 + years / 4 - years / 100 + years / 400 + BEFORE_MONTH[month - 1] + (leap && month > 2) + day -
            1 - DAYS_BEFORE_2000;
    return day <= BEFORE_MONTH[month] - BEFORE_MONTH[month - 1] + (leap && month == 2);
}

static bool add_date(Buffer *out, const char *text, size_t size)
{
    int64_t days = 0;
    const bool read = size == DATE_SIZE && read_date(text, &days);
    binary_add_u32(out, (uint32_t)days);
    return read;
}

static bool add_timestamp(Buffer *out, const char *text, size_t size)
{
    static const int MICROSECONDS_BY_DIGITS[] = {0, 100000, 10000, 1000, 100, 10, 1};
    int64_t days;
    if (size < TIMESTAMP_SIZE || !read_date(text, &days) || text[10] != ' ' || text[13] != ':' || text[16] != ':')
        return false;
    const size_t digits = size > TIMESTAMP_SIZE ? size - TIMESTAMP_SIZE - 1 : 0;
    if (size > TIMESTAMP_SIZE && (text[TIMESTAMP_SIZE] != '.' || digits == 0 || digits > 6))
        return false;
    const int64_t hour = read_digits(text + 11, 2);
    const int64_t minute = read_digits(text + 14, 2);
    const int64_t second = read_digits(text + 17, 2);
    const int64_t fraction = read_digits(text + size - digits, digits);
    const int64_t seconds = ((days * 24 + hour) * 60 + minute) * 60 + second;
    add_u64(out, (uint64_t)(seconds * 1000000 + fraction * MICROSECONDS_BY_DIGITS[digits]));
    return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60 && fraction >= 0;
}

static bool add_timestamptz(Buffer *out, const char *text, size_t size)
{
    return size > 3 && memcmp(text + size - 3, "+00", 3) == 0 && add_timestamp(out, text, size - 3);
}

BinaryForm *binary_form_of(const char *type)
{
    static const struct {
        const char *type;
        BinaryForm *form;
    } FORMS[] = {
        {"smallint", add_smallint},
        {"integer", add_integer},
        {"bigint", add_bigint},
        {"boolean", add_boolean},
        {"text", add_text},
        {"character varying", add_text},
        {"bpchar", add_text},
        {"json", add_text},
        {"jsonb", add_jsonb},
        {"real", add_real},
        {"double precision", add_double},
        {"numeric", add_numeric},
        {"bytea", add_bytea},
        {"uuid", add_uuid},
        {"date", add_date},
        {"timestamp without time zone", add_timestamp},
        {"timestamp with time zone", add_timestamptz},
    };
    for (size_t at = 0; at < LENGTH_OF(FORMS); at++) {
        if (strcmp(FORMS[at].type, type) == 0)
            return FORMS[at].form;
    }
    return NULL;
}

bool binary_add_value(Buffer *out, BinaryForm *form, const Value *value)
{
    binary_add_u32(out, UINT32_MAX); /* null */
    if (!value_has_data(value))
        return true;
    const size_t start = out->size;
    if (!form(out, value->data, value->size))
        return false;
    buffer_set_u32(out, start - sizeof(uint32_t), __builtin_bswap32((uint32_t)(out->size - start)));
    return true;
}
