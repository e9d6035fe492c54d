/* Dates count days and timestamps microseconds, both from 2000-01-01. */
#include "common/base/calendar.h"
#include "dict/types/outputs.h"

enum {
    DAYS_FROM_1970_TO_2000 = 10957,
    FIRST_DAY = -2451545,           /* 4714-11-24 BC */
    LAST_DATE = 2145031948,         /* 5874897-12-31 */
    LAST_TIMESTAMP_DAY = 106751982, /* 294276-12-31 */
    FIRST_DAY_AD = -730119,
    /* The server reads offsets of under 16 hours, but a POSIX zone name can give up to a week. */
    ZONE_LIMIT_SECONDS = 169 * 3600,
    FIRST_VERSION_WITH_INFINITE_INTERVALS = 17,
    LONGEST_TEXT = 48,
};

static bool add_infinity(bool negative, Buffer *out)
{
    buffer_add_text(out, negative ? "-infinity" : "infinity");
    return true;
}

static inline uint8_t *put_after(uint8_t *at, char separator, unsigned two_digits)
{
    *at = (uint8_t)separator;
    return digits_put_pair(at + 1, two_digits);
}

/* Without its era. */
static inline uint8_t *put_date(uint8_t *at, int64_t day)
{
    /* Rows that follow each other tend to share their day. */
    static _Thread_local int64_t known_day;
    static _Thread_local CalendarDate date = {.year = 2000, .month = 1, .day = 1};
    if (day != known_day)
        date = calendar_date(day + DAYS_FROM_1970_TO_2000);
    known_day = day;
    const uint64_t year = (uint64_t)(date.year > 0 ? date.year : 1 - date.year);
    at = year < 10000 ? digits_put_fixed(at, year, 4) : digits_put_unsigned(at, year);
    return put_after(put_after(at, '-', date.month), '-', date.day);
}

static inline uint8_t *put_time(uint8_t *at, uint64_t microseconds)
{
    const uint64_t seconds = microseconds / MICROSECONDS_PER_SECOND, hours = seconds / 3600;
    const unsigned fraction = (unsigned)(microseconds % MICROSECONDS_PER_SECOND), in_hour = seconds % 3600;
    at = hours < 100 ? digits_put_pair(at, hours) : digits_put_unsigned(at, hours);
    at = put_after(put_after(at, ':', in_hour / 60), ':', in_hour % 60);
    if (fraction == 0)
        return at;
    at = digits_put_fixed(put_after(at, '.', fraction / 10000), fraction % 10000, 4);
    while (at[-1] == '0')
        at--;
    return at;
}

static bool finish_with_era(Buffer *out, const uint8_t *end, int64_t day)
{
    buffer_extend_to(out, end);
    if (day < FIRST_DAY_AD)
        buffer_add_text(out, " BC");
    return true;
}

bool output_date(const Input *input, Buffer *out)
{
    const int32_t day = (int32_t)load_u32(input->bytes);
    if (day < FIRST_DAY || day > LAST_DATE)
        return (day == INT32_MIN || day == INT32_MAX) && add_infinity(day < 0, out);
    return finish_with_era(out, put_date(buffer_reserve(out, LONGEST_TEXT), day), day);
}

bool output_time(const Input *input, Buffer *out)
{
    const uint64_t time = load_u64(input->bytes);
    if (time > MICROSECONDS_PER_DAY)
        return false;
    buffer_extend_to(out, put_time(buffer_reserve(out, LONGEST_TEXT), time));
    return true;
}

bool output_timetz(const Input *input, Buffer *out)
{
    const int32_t west = (int32_t)load_u32(input->bytes + sizeof(uint64_t));
    const unsigned seconds = (unsigned)magnitude_of(west);
    if (seconds > ZONE_LIMIT_SECONDS || !output_time(input, out))
        return false;
    uint8_t *at = buffer_reserve(out, LONGEST_TEXT);
    *at++ = west > 0 ? '-' : '+';
    at = digits_put_padded(at, seconds / 3600, 2);
    if (seconds % 3600 != 0)
        at = put_after(at, ':', seconds % 3600 / 60);
    if (seconds % 60 != 0)
        at = put_after(at, ':', seconds % 60);
    buffer_extend_to(out, at);
    return true;
}

static inline bool add_timestamp(int64_t time, bool zoned, Buffer *out)
{
    const int64_t day = time / MICROSECONDS_PER_DAY - (time % MICROSECONDS_PER_DAY < 0);
    if (day < FIRST_DAY || day > LAST_TIMESTAMP_DAY)
        return (time == INT64_MIN || time == INT64_MAX) && add_infinity(time < 0, out);
    uint8_t *at = put_date(buffer_reserve(out, LONGEST_TEXT), day);
    *at++ = ' ';
    at = put_time(at, (uint64_t)(time - day * MICROSECONDS_PER_DAY));
    return finish_with_era(out, zoned ? put_after(at, '+', 0) : at, day);
}

bool output_timestamp(const Input *input, Buffer *out)
{
    return add_timestamp((int64_t)load_u64(input->bytes), false, out);
}

bool output_timestamptz(const Input *input, Buffer *out)
{
    return add_timestamp((int64_t)load_u64(input->bytes), true, out);
}

/* Starts a part of an interval. *last is the part before it, or 0: a positive part after a negative one shows a plus.
 */
static void begin_part(Buffer *out, int64_t value, int64_t *last)
{
    if (*last != 0)
        buffer_add_char(out, ' ');
    if (value < 0 || *last < 0)
        buffer_add_char(out, value < 0 ? '-' : '+');
    *last = value;
}

static void add_part(Buffer *out, int64_t value, const char *unit, int64_t *last)
{
    if (value == 0)
        return;
    begin_part(out, value, last);
    buffer_add_unsigned(out, magnitude_of(value));
    buffer_add_text(out, unit);
    if (value != 1)
        buffer_add_char(out, 's');
}

bool output_interval(const Input *input, Buffer *out)
{
    const int64_t time = (int64_t)load_u64(input->bytes);
    const int32_t days = (int32_t)load_u32(input->bytes + 8), months = (int32_t)load_u32(input->bytes + 12);
    const bool at_an_end =
        days == months && ((time == INT64_MIN && days == INT32_MIN) || (time == INT64_MAX && days == INT32_MAX));
    if (at_an_end && input->renderer->settings.major_version >= FIRST_VERSION_WITH_INFINITE_INTERVALS)
        return add_infinity(time < 0, out);

    int64_t last = 0;
    add_part(out, months / 12, " year", &last);
    add_part(out, months % 12, " mon", &last);
    add_part(out, days, " day", &last);
    if (time != 0 || last == 0) {
        begin_part(out, time, &last);
        buffer_extend_to(out, put_time(buffer_reserve(out, LONGEST_TEXT), magnitude_of(time)));
    }
    return true;
}
