/* Checks one segment as its bytes come, in pieces of any size: its headers, and the checksum and back link of every
 * record that lies wholly within it. It needs to know nothing of what records mean. */
#pragma once

#include "common/wal/segment.h"

enum {
    CHECK_RECORD_HEADER_SIZE = 24
};

typedef struct {
    SegmentId id;
    uint64_t system_id;
    uint32_t segment_size;

    uint32_t offset;      /* how many bytes have been taken */
    uint32_t settled;     /* the end of the last checked record that leaves the segment open */
    uint32_t restart;     /* the end of the last shutdown checkpoint, after which a server has started; else 0 */
    bool restarts_midway; /* such a checkpoint is not the segment's first record */
    bool ends_backup;
    bool closed; /* by its end or by a switch record; what follows that means nothing, and is not taken */

    uint16_t magic;
    uint8_t page[SEGMENT_HEADER_SIZE];
    uint8_t record[CHECK_RECORD_HEADER_SIZE];
    uint32_t header_size; /* how much of record[] is filled */
    uint32_t body_left;   /* of the current record */
    bool begun_elsewhere; /* that record started in an earlier segment */
    bool may_end_switch;  /* the segment opened with so little of one that it may be the end of a switch record */
    uint32_t crc;
    Scn record_start;
    Scn previous_start; /* 0 if not known */
} SegmentCheck;

SegmentCheck segment_check_start(SegmentId id, uint64_t system_id, uint32_t segment_size);
SegmentName segment_check_name(const SegmentCheck *check);
/* Errors name the log. After one, only `settled` may be used. */
MUST_CHECK bool segment_check_feed(SegmentCheck *check, const uint8_t *bytes, size_t size, Error *error);
