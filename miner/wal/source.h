/* Where the reader's bytes come from: a home's logs, an archive, or a test's buffer. A source follows the timeline
 * history by itself, so the reader sees one run of bytes addressed by SCN. */
#pragma once

#include "common/base/error.h"
#include "common/base/scn.h"

#include <stddef.h>

typedef struct {
    size_t size;       /* bytes copied; 0 if the log does not reach this far yet, which is no error */
    uint32_t timeline; /* in the name of the file that they came from */
    bool live;         /* the file is still being written, so bytes that fail a check are its end, not damage */
} LogChunk;

typedef struct {
    /* Copies up to size bytes from position on. position is the start of a page, and the range lies in one segment.
     * A live file may end anywhere; the reader asks for that page again later. */
    bool (*read)(void *context, Scn position, uint8_t *bytes, size_t size, LogChunk *chunk, Error *error);
    void *context;
} LogSource;

/* What every segment of one cluster has in common. */
typedef struct {
    uint64_t system_id;
    uint32_t segment_size;
} LogIdentity;
