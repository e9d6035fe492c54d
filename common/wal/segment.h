/* What every segment file starts with, and the names of the files in an archive. */
#pragma once

#include "common/base/error.h"
#include "common/base/scn.h"

#include <stddef.h>

enum {
    SEGMENT_NAME_LENGTH = 24,
    SEGMENT_HEADER_SIZE = 40,
    SEGMENT_PAGE_SIZE = 8192,
    SEGMENT_SIZE_MIN = 1 << 20,
    SEGMENT_SIZE_MAX = 1 << 30,
};

typedef struct {
    uint16_t magic;    /* differs between major versions */
    uint32_t timeline; /* of the first page: after a promotion it can be older than the file's name says */
    Scn start;
    uint64_t system_id;
    uint32_t segment_size;
} SegmentHeader;

/* Which log: enough to make its name. */
typedef struct {
    uint32_t timeline;
    Scn start;
} SegmentId;

bool segment_size_is_valid(uint64_t size);
/* bytes are a file's first; name is for the message. A failure is ERROR_CORRUPT, or ERROR_UNSUPPORTED for another page
 * size or byte order. */
MUST_CHECK bool segment_header_parse(const char *name, const uint8_t *bytes, size_t size, SegmentHeader *header,
                                     Error *error);
/* Fails unless the header is that of this segment (ERROR_CORRUPT) of this cluster (ERROR_FAILED). */
MUST_CHECK bool segment_header_expect(const SegmentHeader *header, SegmentId id, uint64_t system_id,
                                      uint32_t segment_size, Error *error);

/* These return false. */
bool segment_refuse_short(const char *name, size_t size, Error *error);
bool segment_refuse_stranger(const char *name, uint64_t found, uint64_t expected, Error *error);
bool segment_refuse_other_contents(const char *name, Error *error);

typedef enum {
    LOG_NAME_OTHER,
    LOG_NAME_SEGMENT, /* 000000010000000000000003 */
    LOG_NAME_PARTIAL, /* 000000010000000000000003.partial */
    LOG_NAME_BACKUP,  /* 000000010000000000000003.00000028.backup */
    LOG_NAME_HISTORY, /* 00000002.history */
} LogNameKind;

/* What a file name stands for, with or without one of archive.h's suffixes. */
LogNameKind log_name_kind(const char *name);
/* The timeline that any name but LOG_NAME_OTHER starts with. */
uint32_t log_name_timeline(const char *name);
