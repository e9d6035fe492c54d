/* The Gregorian calendar, carried back before its start as PostgreSQL does. Year 0 is 1 BC. Days count from 1970-01-01.
 * Both directions work in years that begin on 1 March, which puts the leap day last. */
#pragma once

#include <stdint.h>

#define MICROSECONDS_PER_SECOND INT64_C(1000000)
#define MICROSECONDS_PER_DAY (86400 * MICROSECONDS_PER_SECOND)

enum {
    DAYS_PER_400_YEARS = 146097,
    /* Counting from 1 March of this year keeps every date that PostgreSQL has positive. */
    CALENDAR_FIRST_YEAR = -4800,
    CALENDAR_DAYS_TO_1970 = 2472632,
};

typedef struct {
    int64_t year;
    unsigned month; /* from 1 */
    unsigned day;   /* from 1 */
} CalendarDate;

/* The day must not lie before CALENDAR_FIRST_YEAR. */
static inline CalendarDate calendar_date(int64_t days)
{
    const uint64_t quarter_days = 4 * (uint64_t)(days + CALENDAR_DAYS_TO_1970) + 3;
    const uint64_t century = quarter_days / DAYS_PER_400_YEARS;
    const unsigned in_century = (unsigned)(quarter_days % DAYS_PER_400_YEARS) | 3;
    const unsigned in_year = in_century % 1461 / 4, month = (5 * in_year + 2) / 153;
    return (CalendarDate){.year = (int64_t)(100 * century) + in_century / 1461 + (month >= 10) + CALENDAR_FIRST_YEAR,
                          .month = month >= 10 ? month - 9 : month + 3,
                          .day = in_year - (153 * month + 2) / 5 + 1};
}

static inline int64_t calendar_days(CalendarDate date)
{
    const int64_t year = date.year - CALENDAR_FIRST_YEAR - (date.month <= 2), month = (date.month + 9) % 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day - 1 -
           CALENDAR_DAYS_TO_1970;
}
