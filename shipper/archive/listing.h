/* The logs in an archive folder, by their names alone. */
#pragma once

#include "common/wal/history.h"
#include "common/wal/segment.h"

#include <limits.h>

/* Calls visit for each name that is a log's, in no order, and in bounded memory however many there are. */
typedef bool ListingVisit(const char *name, void *context, Error *error);
MUST_CHECK bool listing_walk(const char *folder, ListingVisit *visit, void *context, Error *error);

/* A zeroed Listing is empty. */
typedef struct {
    uint64_t folder_id; /* a mount point has another when nothing is mounted */
    uint32_t segment_size;
    Scn from;
    SegmentId *segments; /* those that start at or after `from`, in no order */
    size_t count;
    size_t capacity;
    size_t name_count;                  /* of all logs */
    uint32_t newest_timeline;           /* that any file names */
    char last[SEGMENT_NAME_LENGTH + 1]; /* the last segment's name, or "" */
    char last_unreadable[NAME_MAX + 1]; /* the last that is a segment's with a suffix that is not known, or "" */
} Listing;

MUST_CHECK bool listing_take(Listing *listing, const char *folder, uint32_t segment_size, Scn from, Error *error);
/* The start of the first segment along a history that lies after scn; 0 if there is none. */
Scn listing_next(const Listing *listing, const History *history, Scn scn);
/* Whether it has a log, or is the very folder that had one, which a purge may have emptied. */
bool listing_is_filled(const Listing *listing, uint64_t filled_folder);
/* Whether the newest log is there only under a suffix that is not known. */
bool listing_ends_unreadable(const Listing *listing);
/* The problems of such a folder, and of one with no log at all. Both return false. */
bool listing_refuse_unreadable(const Listing *listing, const char *folder, Error *error);
bool listing_refuse_empty(const char *folder, Error *error);
void listing_free(Listing *listing);
