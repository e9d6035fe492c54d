/* An SCN is a WAL position, written as PostgreSQL writes an LSN. 0 means none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t Scn;
#define SCN_MAX UINT64_MAX

/* Small texts are returned by value: printf("%s", scn_text(scn).text). */
typedef struct {
    char text[18];
} ScnText;

typedef struct {
    char text[25];
} SegmentName;

ScnText scn_text(Scn scn);
/* Writes the same text, with no NUL, and returns its end. */
char *scn_put(char *out, Scn scn);
bool scn_parse(const char *text, Scn *scn);

/* The name of the segment that holds scn. */
SegmentName segment_name(uint32_t timeline, Scn scn, uint32_t segment_size);
/* Whether text begins with a segment's 24 hexadecimal digits. A suffix may follow. */
bool segment_name_leads(const char *text);
/* Reads those digits; start is the segment's first SCN. False if they cannot belong to that segment size. */
bool segment_name_parse(const char *text, uint32_t segment_size, uint32_t *timeline, Scn *start);

static inline Scn segment_start(Scn scn, uint32_t segment_size)
{
    return scn - scn % segment_size;
}

static inline Scn scn_min(Scn left, Scn right)
{
    return left < right ? left : right;
}

static inline Scn scn_max(Scn left, Scn right)
{
    return left > right ? left : right;
}
