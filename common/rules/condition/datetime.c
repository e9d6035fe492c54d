#include "common/rules/condition/datetime.h"

#include "common/base/calendar.h"
#include "common/io/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#define SECOND MICROSECONDS_PER_SECOND
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define FOREVER ((Wide)1 << 100)

enum {
    MAX_DIGITS = 15,
    MAX_YEAR = 5874897,
    MAX_ZONE_HOURS = 15,
};

typedef struct {
    const char *at;
    const char *end;
    bool has_zone;
    int part_count; /* of an interval */
    int sign_count;
} Reader;

static void skip_spaces(Reader *reader)
{
    while (reader->at < reader->end && *reader->at == ' ')
        reader->at++;
}

static bool at_end(Reader *reader)
{
    skip_spaces(reader);
    return reader->at == reader->end;
}

static bool at_digit(const Reader *reader)
{
    return reader->at < reader->end && isdigit((unsigned char)*reader->at);
}

static bool take(Reader *reader, const char *word)
{
    const size_t size = strlen(word);
    if ((size_t)(reader->end - reader->at) < size || strncasecmp(reader->at, word, size) != 0)
        return false;
    reader->at += size;
    return true;
}

/* Returns how many digits there were. */
static int take_digits(Reader *reader, int most, int64_t *value)
{
    int count = 0;
    for (*value = 0; count < most && at_digit(reader); count++)
        *value = *value * 10 + (*reader->at++ - '0');
    return count;
}

/* Millionths, from an optional fraction. Finer digits are left, and so refused: servers differ in rounding them. */
static int64_t take_fraction(Reader *reader)
{
    int64_t fraction = 0;
    if (take(reader, "."))
        for (int count = take_digits(reader, 6, &fraction); count < 6; count++)
            fraction *= 10;
    return fraction;
}

/* :MM[:SS[.ffffff]] */
static bool take_minutes(Reader *reader, int64_t *micros)
{
    int64_t minutes = 0;
    int64_t seconds = 0;
    int64_t fraction = 0;
    if (!take(reader, ":") || !take_digits(reader, 2, &minutes))
        return false;
    if (take(reader, ":")) {
        if (!take_digits(reader, 2, &seconds))
            return false;
        fraction = take_fraction(reader);
    }
    *micros = minutes * MINUTE + seconds * SECOND + fraction;
    return minutes < 60 && seconds < 60;
}

static bool take_clock(Reader *reader, int64_t *micros)
{
    int64_t hours = 0;
    if (!take_digits(reader, 2, &hours) || !take_minutes(reader, micros))
        return false;
    *micros += hours * HOUR;
    return *micros <= DAY;
}

/* East of Greenwich; 0 if no zone is given. */
static bool take_zone(Reader *reader, int64_t *offset)
{
    int64_t parts[3] = {0};
    *offset = 0;
    skip_spaces(reader);
    reader->has_zone = take(reader, "z") || take(reader, "utc") || take(reader, "gmt");
    if (reader->has_zone)
        return true;
    const bool west = take(reader, "-");
    reader->has_zone = west || take(reader, "+");
    if (!reader->has_zone)
        return true;
    if (!take_digits(reader, 2, &parts[0]))
        return false;
    for (size_t i = 1; i < LENGTH_OF(parts) && (take(reader, ":") || (i == 1 && at_digit(reader))); i++)
        if (take_digits(reader, 2, &parts[i]) != 2 || parts[i] >= 60)
            return false;
    *offset = (parts[0] * HOUR + parts[1] * MINUTE + parts[2] * SECOND) * (west ? -1 : 1);
    return parts[0] <= MAX_ZONE_HOURS;
}

/* Days since 1970; false if there is no such date. The year before 1 is 0. */
static bool count_days(int64_t year, int64_t month, int64_t day, int64_t *days)
{
    struct tm date = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    *days = timegm(&date) / (DAY / SECOND);
    return date.tm_mon == month - 1 && date.tm_mday == day;
}

static bool take_infinity(Reader *reader, Wide *order)
{
    if (take(reader, "-infinity"))
        *order = -FOREVER;
    else if (take(reader, "infinity"))
        *order = FOREVER;
    else
        return false;
    return true;
}

static bool take_instant(Reader *reader, ScalarKind kind, Wide *order)
{
    int64_t year = 0;
    int64_t month = 0;
    int64_t day = 0;
    int64_t clock = 0;
    int64_t offset = 0;
    if (take_digits(reader, 7, &year) < 4 || !take(reader, "-") || !take_digits(reader, 2, &month) ||
        !take(reader, "-") || !take_digits(reader, 2, &day) || year < 1 || year > MAX_YEAR)
        return false;
    skip_spaces(reader);
    if ((take(reader, "t") || at_digit(reader)) && !take_clock(reader, &clock))
        return false;
    if (!take_zone(reader, &offset))
        return false;
    skip_spaces(reader);
    int64_t days = 0;
    if (!count_days(take(reader, "bc") ? 1 - year : year, month, day, &days))
        return false;
    /* As in SQL, a part that the type does not have is ignored. */
    *order = (Wide)days * DAY + (kind == SCALAR_DATE ? 0 : clock) - (kind == SCALAR_TIMESTAMPTZ ? offset : 0);
    return true;
}

static bool take_time(Reader *reader, ScalarKind kind, Wide *order)
{
    int64_t clock = 0;
    int64_t offset = 0;
    if (!take_clock(reader, &clock) || !take_zone(reader, &offset))
        return false;
    /* Two times with zones are equal only if their zones are too. */
    *order = kind == SCALAR_TIME ? clock : (Wide)(clock - offset) * 2 * DAY - offset;
    return true;
}

/* SQL compares intervals as if every month had 30 days. */
static bool take_unit(Reader *reader, int64_t *micros)
{
    static const struct {
        const char *word;
        int64_t micros;
    } UNITS[] = {{"year", 360 * DAY}, {"month", 30 * DAY}, {"mon", 30 * DAY},    {"week", 7 * DAY},
                 {"day", DAY},        {"hour", HOUR},      {"minute", MINUTE},   {"min", MINUTE},
                 {"second", SECOND},  {"sec", SECOND},     {"millisecond", 1000}};
    skip_spaces(reader);
    for (size_t i = 0; i < LENGTH_OF(UNITS); i++) {
        if (take(reader, UNITS[i].word)) {
            take(reader, "s");
            *micros = UNITS[i].micros;
            return true;
        }
    }
    return false;
}

static bool take_interval_part(Reader *reader, Wide *part)
{
    int64_t count = 0;
    int64_t micros = 0;
    if (!take_digits(reader, MAX_DIGITS, &count))
        return false;
    if (reader->at < reader->end && *reader->at == ':') {
        const bool valid = take_minutes(reader, &micros);
        *part = (Wide)count * HOUR + micros;
        return valid;
    }
    const int64_t fraction = take_fraction(reader);
    if (!take_unit(reader, &micros) || (fraction && (micros > DAY || micros < SECOND)))
        return false;
    *part = (Wide)count * micros + fraction * (micros / SECOND);
    return true;
}

static bool take_interval(Reader *reader, Wide *order)
{
    *order = 0;
    do {
        Wide part = 0;
        const bool negative = take(reader, "-");
        reader->sign_count += negative || take(reader, "+");
        reader->part_count++;
        if (!take_interval_part(reader, &part))
            return false;
        *order += negative ? -part : part;
    } while (!at_end(reader));
    return true;
}

static bool take_value(Reader *reader, ScalarKind kind, Wide *order)
{
    if (kind == SCALAR_TIME || kind == SCALAR_TIMETZ)
        return take_time(reader, kind, order);
    if (take_infinity(reader, order))
        return true;
    return kind == SCALAR_INTERVAL ? take_interval(reader, order) : take_instant(reader, kind, order);
}

bool datetime_read(ScalarKind kind, const char *text, size_t size, Wide *order)
{
    Reader reader = {.at = text, .end = text + size};
    return take_value(&reader, kind, order) && at_end(&reader);
}

bool datetime_names_zone(ScalarKind kind, const char *text)
{
    Reader reader = {.at = text, .end = text + strlen(text)};
    Wide order = 0;
    return take_value(&reader, kind, &order) && (reader.has_zone || order == FOREVER || order == -FOREVER);
}

bool interval_signs_are_ambiguous(const char *text)
{
    Reader reader = {.at = text, .end = text + strlen(text)};
    Wide order = 0;
    return take_value(&reader, SCALAR_INTERVAL, &order) && *text == '-' && reader.part_count > 1 &&
           reader.sign_count == 1;
}

/* The C library takes anything else, such as a folder of zones, for UTC. */
static bool is_zone(const char *name)
{
    struct stat file;
    return stat(path_format("/usr/share/zoneinfo/%s", name).text, &file) == 0 && S_ISREG(file.st_mode);
}

static long offset_at(time_t instant)
{
    struct tm local = {0};
    localtime_r(&instant, &local);
    return local.tm_gmtoff;
}

/* As in PostgreSQL, a time that a change of the clocks skips takes the earlier offset, and one it repeats the later. */
static long offset_of_wall_time(const char *zone, time_t wall)
{
    const char *own = getenv("TZ");
    char *saved = own ? string_copy(own) : NULL;
    setenv("TZ", zone, 1);
    tzset();
    const long later = offset_at(wall + DAY / SECOND);
    const long offset = offset_at(wall - later) == later ? later : offset_at(wall - DAY / SECOND);
    if (saved)
        setenv("TZ", saved, 1);
    else
        unsetenv("TZ");
    tzset();
    free(saved);
    return offset;
}

const char *datetime_resolve_zone(const char *text, Arena *arena)
{
    const char *space = strrchr(text, ' ');
    Wide wall = 0;
    if (!space || !strchr(space, '/') || strchr(space, '.') || !is_zone(space + 1) ||
        !datetime_read(SCALAR_TIMESTAMP, text, (size_t)(space - text), &wall) || wall == FOREVER || wall == -FOREVER)
        return text;
    const long offset = offset_of_wall_time(space + 1, (time_t)(wall / SECOND));
    const long seconds = labs(offset);
    return arena_format(arena, "%.*s%s%c%02ld:%02ld:%02ld", (int)(space - text), text,
                        strchr(text, ':') ? "" : " 00:00", offset < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60,
                        seconds % 60);
}
