#pragma once

#include "common/base/error.h"

#include <stdint.h>

/* Microseconds since 1970-01-01 UTC. 0 means none. */
typedef int64_t Timestamp;
#define POSTGRES_EPOCH INT64_C(946684800000000) /* 2000-01-01, from which PostgreSQL counts */

typedef struct {
    char text[40];
} TimestampText;

Timestamp clock_now(void);
/* Milliseconds on a clock that never steps, for deadlines. */
int64_t clock_ms(void);

/* 2026-01-05T09:30:00.120000Z */
TimestampText timestamp_text(Timestamp time);
/* "2026-01-05 14:05", with optional seconds, fraction and zone, or "14:05" for today. Local unless it names a zone. */
MUST_CHECK bool timestamp_parse(const char *text, Timestamp *time, Error *error);
