#include "common/base/clock.h"

#include "common/base/calendar.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * MICROSECONDS_PER_SECOND + now.tv_nsec / 1000;
}

Timestamp clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_ms(void)
{
    return read_clock(CLOCK_MONOTONIC) / 1000;
}

TimestampText timestamp_text(Timestamp time)
{
    /* Commits come many to a second, so the part up to the second is kept. */
    static _Thread_local TimestampText cached;
    static _Thread_local size_t cached_size;
    static _Thread_local time_t cached_second;

    int64_t fraction = time % MICROSECONDS_PER_SECOND;
    const time_t second = time / MICROSECONDS_PER_SECOND - (fraction < 0);
    fraction += fraction < 0 ? MICROSECONDS_PER_SECOND : 0;
    if (!cached_size || second != cached_second) {
        struct tm fields = {0};
        gmtime_r(&second, &fields);
        cached_size = strftime(cached.text, sizeof cached.text - 8, "%Y-%m-%dT%H:%M:%S.", &fields);
        cached_second = second;
    }
    TimestampText result = cached;
    char *digits = result.text + cached_size;
    for (int at = 5; at >= 0; at--, fraction /= 10)
        digits[at] = (char)('0' + fraction % 10);
    memcpy(digits + 6, "Z", 2);
    return result;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Returns what follows the first format that fits, or NULL. */
static const char *parse_date_and_time(const char *text, struct tm *fields)
{
    static const char *const FORMATS[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
                                          "%Y-%m-%d",          "%H:%M:%S",          "%H:%M"};
    const time_t now = time(NULL);
    for (size_t at = 0; at < LENGTH_OF(FORMATS); at++) {
        localtime_r(&now, fields);
        fields->tm_hour = fields->tm_min = fields->tm_sec = 0;
        const char *rest = strptime(text, FORMATS[at], fields);
        if (rest)
            return rest;
    }
    return NULL;
}

static const char *parse_fraction(const char *text, int64_t *microseconds)
{
    *microseconds = 0;
    if (*text != '.')
        return text;
    text++;
    for (int64_t weight = MICROSECONDS_PER_SECOND / 10; isdigit((unsigned char)*text); text++, weight /= 10)
        *microseconds += (*text - '0') * weight;
    return text;
}

static bool parse_zone(const char *text, long *seconds_east)
{
    if (strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0 || strcasecmp(text, "GMT") == 0) {
        *seconds_east = 0;
        return true;
    }
    struct tm zone = {0};
    const char *rest = strptime(text, "%z", &zone);
    *seconds_east = zone.tm_gmtoff;
    return rest && !*skip_spaces(rest);
}

bool timestamp_parse(const char *text, Timestamp *time, Error *error)
{
    static const char HINT[] = "Write a time as \"2026-01-05 14:05\", with seconds and a zone if you like: "
                               "\"2026-01-05 14:05:30+01:00\".";
    struct tm fields;
    int64_t fraction = 0;
    long seconds_east = 0;
    const char *rest = parse_date_and_time(skip_spaces(text), &fields);
    const char *zone = rest ? skip_spaces(parse_fraction(rest, &fraction)) : NULL;
    if (!zone || fields.tm_year < 70 || (*zone && !parse_zone(zone, &seconds_east)))
        return error_set(error, ERROR_CONFIG, HINT, "cannot read \"%s\" as a time", text);

    const struct tm typed = fields;
    fields.tm_isdst = -1;
    const time_t second = *zone ? timegm(&fields) - seconds_east : mktime(&fields);
    if (fields.tm_mday != typed.tm_mday || fields.tm_hour != typed.tm_hour)
        return error_set(error, ERROR_CONFIG, HINT, "there is no such time as \"%s\"", text);
    *time = (Timestamp)second * MICROSECONDS_PER_SECOND + fraction;
    return true;
}
