/* One segment of 1 MB in memory, whose records have valid framing and no meaning. */
#pragma once

#include "common/base/buffer.h"
#include "common/wal/segment.h"

enum {
    SAMPLE_SYSTEM_ID = 7
};

/* Set id; the rest start as zeros. Free the bytes. */
typedef struct {
    SegmentId id;
    Buffer bytes;
    Scn previous;
} SampleSegment;

/* Its body is `size` bytes of `filler`. What does not fit in the segment is left out. */
void sample_segment_add(SampleSegment *segment, size_t size, uint8_t filler);
void sample_segment_switch(SampleSegment *segment);
