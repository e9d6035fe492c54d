/* A timeline's ancestry, as its .history file gives it. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/scn.h"

#include <stddef.h>

enum {
    HISTORY_MAX_SIZE = 1 << 20
};

typedef struct {
    uint32_t timeline;
    Scn begin; /* 0 for the oldest */
    Scn end;   /* where the next one forked from it; SCN_MAX for the newest */
} TimelineSpan;

/* Oldest first, and ending with the timeline itself. A zeroed History may be freed. */
typedef struct {
    TimelineSpan *spans;
    size_t count;
} History;

/* "00000002.history" */
SegmentName history_name(uint32_t timeline);

/* Timeline 1 has no file: pass no text. Malformed text is ERROR_CORRUPT. */
MUST_CHECK bool history_parse(uint32_t timeline, const void *text, size_t size, History *history, Error *error);
/* From a folder, plain or compressed. A missing file leaves ENOENT in error->system_code. */
MUST_CHECK bool history_load(const char *folder, uint32_t timeline, History *history, Error *error);
/* The highest timeline that has a history file in the folder, or 1. */
MUST_CHECK bool history_newest(const char *folder, uint32_t *timeline, Error *error);
/* Stands in for a history that is not at hand: it knows of no ancestors. */
History history_alone(uint32_t timeline);
/* For a copy that is to be stored: a history file has no checksum of its own. history_load() checks it. */
void history_add_checksum(Buffer *text);
void history_free(History *history);

uint32_t history_timeline(const History *history);
/* NULL if that timeline is no part of this history. */
const TimelineSpan *history_span(const History *history, uint32_t timeline);
uint32_t history_timeline_at(const History *history, Scn scn);
/* The timeline whose file to read for scn. A segment with a fork in it is whole only in the newer timeline's file. */
uint32_t history_file_timeline(const History *history, Scn scn, uint32_t segment_size);
