/* Reads the ISO and postgres styles that the queue has. A fault in the text shows as the cursor's overrun. */
#include "apply/debezium/convert.h"
#include "common/base/calendar.h"
#include "common/base/digits.h"

/* Debezium's stand-ins, which it has from the JDBC driver. */
#define TIMESTAMP_INFINITY "9223372036825200000"
#define TIMESTAMP_MINUS_INFINITY "-9223372036832400000"
#define MICROSECONDS_PER_MONTH (36525 * MICROSECONDS_PER_DAY / 1200)

enum {
    MICROSECOND_DIGITS = 6,
    MILLISECOND_DIGITS = 3,
    LONGEST_NUMBER = 10, /* an interval's days or hours */
    LONGEST_TEXT = 48,
};

typedef __int128 Microseconds;

static int64_t take_number(Cursor *text)
{
    int64_t number = 0;
    size_t count = 0;
    for (; count < LONGEST_NUMBER && count < text->left && is_digit(text->next[count]); count++)
        number = number * 10 + (text->next[count] - '0');
    cursor_take(text, count);
    text->overrun = text->overrun || count == 0;
    return number;
}

static int64_t take_after(Cursor *text, const char *separator)
{
    text->overrun = !cursor_accept(text, separator);
    return take_number(text);
}

static int take_sign(Cursor *text)
{
    return !cursor_accept(text, "+") && cursor_accept(text, "-") ? -1 : 1;
}

static bool is_used_up(Cursor text)
{
    return !text.overrun && text.left == 0;
}

/* Takes the date from the start of the text, and its era from the end. */
static int64_t take_days(Cursor *text)
{
    const size_t era_size = strlen(" BC");
    const bool before_christ =
        text->left > era_size && memcmp(text->next + text->left - era_size, " BC", era_size) == 0;
    text->left -= before_christ ? era_size : 0;
    CalendarDate date = {.year = take_number(text)};
    date.year = before_christ ? 1 - date.year : date.year;
    date.month = (unsigned)take_after(text, "-");
    date.day = (unsigned)take_after(text, "-");
    text->overrun = text->overrun || date.year <= CALENDAR_FIRST_YEAR || date.month - 1 >= 12 || date.day - 1 >= 31;
    return calendar_days(date);
}

/* Minutes and seconds, which a zone's offset may leave out, after the hours. */
static Microseconds take_time_after(Cursor *text, int64_t hours)
{
    int64_t seconds = hours;
    for (int part = 0; part < 2; part++)
        seconds = seconds * 60 + (cursor_accept(text, ":") ? take_number(text) : 0);
    Microseconds time = (Microseconds)seconds * MICROSECONDS_PER_SECOND;
    if (!cursor_accept(text, "."))
        return time;
    for (int64_t unit = MICROSECONDS_PER_SECOND / 10; unit > 0 && text_has_digit(text); unit /= 10)
        time += (cursor_u8(text) - '0') * unit;
    return time;
}

static Microseconds take_time(Cursor *text)
{
    return take_time_after(text, take_number(text));
}

static bool add_microseconds(Microseconds time, Buffer *out)
{
    buffer_add_signed(out, (int64_t)time);
    return time >= INT64_MIN && time <= INT64_MAX;
}

static bool add_in_column_unit(Microseconds time, Conversion *conversion)
{
    return add_microseconds(conversion->scale <= MILLISECOND_DIGITS ? time / 1000 : time, conversion->out);
}

bool convert_date(Cursor text, Conversion *conversion)
{
    buffer_add_signed(conversion->out, take_days(&text));
    return is_used_up(text);
}

bool convert_time(Cursor text, Conversion *conversion)
{
    return add_in_column_unit(take_time(&text), conversion) && is_used_up(text);
}

static bool is_infinite(Cursor text)
{
    return text_is(text, "infinity") || text_is(text, "-infinity");
}

bool convert_timestamp(Cursor text, Conversion *conversion)
{
    if (is_infinite(text)) {
        buffer_add_text(conversion->out, *text.next == '-' ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY);
        return true;
    }
    const Microseconds midnight = (Microseconds)take_days(&text) * MICROSECONDS_PER_DAY;
    return cursor_accept(&text, " ") && add_in_column_unit(midnight + take_time(&text), conversion) && is_used_up(text);
}

/* A time of day in UTC with that many digits of a second, and the closing quote. */
static void add_clock(uint64_t time, unsigned digits, Buffer *out)
{
    const uint64_t seconds = time / MICROSECONDS_PER_SECOND;
    uint8_t *at = digits_put_fixed(buffer_reserve(out, LONGEST_TEXT), seconds / 3600, 2);
    *at = ':';
    at = digits_put_pair(at + 1, seconds / 60 % 60);
    *at = ':';
    at = digits_put_pair(at + 1, seconds % 60);
    *at = '.';
    digits_put_fixed(at + 1, time % MICROSECONDS_PER_SECOND, MICROSECOND_DIGITS);
    buffer_extend_to(out, digits > 0 ? at + 1 + digits : at);
    buffer_add_text(out, "Z\"");
}

bool convert_zoned_time(Cursor text, Conversion *conversion)
{
    const Microseconds local = take_time(&text);
    const int east = take_sign(&text);
    const int64_t shifted = (int64_t)((local - east * take_time(&text)) % MICROSECONDS_PER_DAY);
    const uint64_t time = (uint64_t)(shifted < 0 ? shifted + MICROSECONDS_PER_DAY : shifted);
    unsigned digits = MICROSECOND_DIGITS;
    while (digits > 0 && time % POWERS_OF_TEN[MICROSECOND_DIGITS - digits + 1] == 0)
        digits--;
    buffer_add_char(conversion->out, '"');
    add_clock(time, digits, conversion->out);
    return is_used_up(text);
}

/* ISO 8601 gives a sign to years outside 0 to 9999. */
static void add_iso_date(CalendarDate date, Buffer *out)
{
    buffer_add_text(out, date.year < 0 ? "-" : date.year > 9999 ? "+" : "");
    uint8_t *at = digits_put_padded(buffer_reserve(out, LONGEST_TEXT), magnitude_of(date.year), 4);
    *at = '-';
    at = digits_put_pair(at + 1, date.month);
    *at = '-';
    buffer_extend_to(out, digits_put_pair(at + 1, date.day));
}

bool convert_zoned_timestamp(Cursor text, Conversion *conversion)
{
    if (is_infinite(text))
        return convert_string(text, conversion);
    const int64_t days = take_days(&text);
    if (!cursor_accept(&text, " "))
        return false;
    const Microseconds time = take_time(&text);
    if (!text_is(text, "+00"))
        return false;
    buffer_add_char(conversion->out, '"');
    add_iso_date(calendar_date(days), conversion->out);
    buffer_add_char(conversion->out, 'T');
    add_clock((uint64_t)time, (unsigned)conversion->scale, conversion->out);
    return true;
}

static Microseconds take_interval_part(Cursor *text)
{
    const int sign = take_sign(text);
    const int64_t number = take_number(text);
    const int64_t unit = cursor_accept(text, " year")  ? 12 * MICROSECONDS_PER_MONTH
                         : cursor_accept(text, " mon") ? MICROSECONDS_PER_MONTH
                         : cursor_accept(text, " day") ? MICROSECONDS_PER_DAY
                                                       : 0;
    cursor_accept(text, "s");
    return sign * (unit != 0 ? (Microseconds)number * unit : take_time_after(text, number));
}

bool convert_interval(Cursor text, Conversion *conversion)
{
    Microseconds total = take_interval_part(&text);
    while (cursor_accept(&text, " "))
        total += take_interval_part(&text);
    return is_used_up(text) && add_microseconds(total, conversion->out);
}
