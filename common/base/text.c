#include "common/base/text.h"

#include "common/base/cursor.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    const char *names; /* separated by spaces, with one at each end */
    uint64_t factor;
} Unit;

static const Unit SIZE_UNITS[] = {
    {"  b bytes ", 1},
    {" k kb kib ", UINT64_C(1) << 10},
    {" m mb mib ", UINT64_C(1) << 20},
    {" g gb gib ", UINT64_C(1) << 30},
    {" t tb tib ", UINT64_C(1) << 40},
    {0},
};

/* A bare number has no unit here: guessing one could keep logs for a thousandth of the time meant. */
static const Unit DURATION_UNITS[] = {
    {" ms ", 1},
    {" s sec secs second seconds ", 1000},
    {" m min mins minute minutes ", 60000},
    {" h hr hrs hour hours ", 3600000},
    {" d day days ", 86400000},
    {" w week weeks ", 604800000},
    {0},
};

bool text_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t size = strlen(text);
    const size_t suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

size_t text_distance(const char *left, const char *right)
{
    enum {
        LONGEST = 64
    };
    const size_t width = strnlen(right, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t column = 0; column <= width; column++)
        row[column] = column;
    for (size_t line = 0; left[line] && line < LONGEST; line++) {
        size_t diagonal = row[0]++;
        for (size_t column = 0; column < width; column++) {
            const size_t replaced =
                diagonal + (tolower((unsigned char)left[line]) != tolower((unsigned char)right[column]));
            const size_t shifted = 1 + (row[column] < row[column + 1] ? row[column] : row[column + 1]);
            diagonal = row[column + 1];
            row[column + 1] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[width];
}

bool text_parse_u64(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    const uint64_t parsed = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno)
        return false;
    *value = parsed;
    return true;
}

bool text_parse_bool(const char *text, bool *value)
{
    static const char *const WORDS[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t at = 0; at < LENGTH_OF(WORDS); at++) {
        if (strcasecmp(text, WORDS[at]) == 0) {
            *value = at % 2 == 1;
            return true;
        }
    }
    return false;
}

static bool parse_quantity(const char *text, const Unit *units, uint64_t *value)
{
    char *end;
    const double amount = strtod(text, &end);
    if (!isdigit((unsigned char)text[0]) || (size_t)(end - text) != strspn(text, "0123456789."))
        return false;
    const char *typed = end + strspn(end, " \t");
    char name[16];
    if (strchr(typed, ' ') || snprintf(name, sizeof name, " %s ", typed) >= (int)sizeof name)
        return false;
    for (const Unit *unit = units; unit->names; unit++) {
        const double scaled = amount * (double)unit->factor;
        if (strcasestr(unit->names, name) && scaled < 0x1p62) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

bool text_parse_size(const char *text, uint64_t *bytes)
{
    return parse_quantity(text, SIZE_UNITS, bytes);
}

bool text_parse_duration(const char *text, int64_t *ms)
{
    uint64_t value = 0;
    if (strcmp(text, "0") != 0 && strcasecmp(text, "off") != 0 && !parse_quantity(text, DURATION_UNITS, &value))
        return false;
    *ms = (int64_t)value;
    return true;
}

ShortText size_text(uint64_t bytes)
{
    static const char *const NAMES[] = {"B", "kB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < LENGTH_OF(NAMES); unit++)
        amount /= 1024;
    ShortText result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0 && amount < 10, amount, NAMES[unit]);
    return result;
}

ShortText duration_text(int64_t ms)
{
    static const Unit UNITS[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}, {"ms", 1}};
    size_t unit = 0;
    /* The largest unit that loses little: 90 min, not 1 h. */
    while (unit + 1 < LENGTH_OF(UNITS) && ms < 2 * (int64_t)UNITS[unit].factor && ms != (int64_t)UNITS[unit].factor)
        unit++;
    ShortText result;
    snprintf(result.text, sizeof result.text, "%" PRId64 " %s", ms / (int64_t)UNITS[unit].factor,
             ms ? UNITS[unit].names : "s");
    return result;
}

void text_add_printable(Buffer *out, const char *text)
{
    const uint8_t *next = (const uint8_t *)text;
    for (size_t left = strlen(text); left > 0;) {
        size_t size = utf8_character_size(next, left);
        const bool control = *next < 0x20 || *next == 0x7F || (size == 2 && next[0] == 0xC2 && next[1] < 0xA0);
        if (size == 0 || control) {
            buffer_format(out, "\\x%02x", *next);
            size = 1;
        } else {
            buffer_add(out, next, size);
        }
        next += size;
        left -= size;
    }
}

size_t utf8_character_size(const uint8_t *bytes, size_t size)
{
    const uint8_t lead = bytes[0];
    if (lead < 0x80)
        return 1;
    const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || size < length)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF. */
    const uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t at = 2; at < length; at++) {
        if ((bytes[at] & 0xC0) != 0x80)
            return 0;
    }
    return length;
}

bool utf8_is_valid(const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    while (size > 0) {
        const bool eight_ascii = size >= 8 && !(load_u64(next) & UINT64_C(0x8080808080808080));
        const size_t step = eight_ascii ? 8 : utf8_character_size(next, size);
        if (step == 0)
            return false;
        next += step;
        size -= step;
    }
    return true;
}
