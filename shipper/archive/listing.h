/* The logs in an archive folder, by their names alone. */
#pragma once

#include "common/wal/history.h"
#include "common/wal/segment.h"

/* Calls visit for each name that is a log's, in no order, and in bounded memory however many there are. */
typedef bool ListingVisit(const char *name, void *context, Error *error);
MUST_CHECK bool listing_walk(const char *folder, ListingVisit *visit, void *context, Error *error);

/* A zeroed Listing is empty. */
typedef struct {
    uint32_t segment_size;
    Scn from;
    SegmentId *segments; /* those that start at or after `from`, in no order */
    size_t count;
    size_t capacity;
    size_t name_count;        /* of all logs */
    uint32_t newest_timeline; /* that any file names */
} Listing;

MUST_CHECK bool listing_take(Listing *listing, const char *folder, uint32_t segment_size, Scn from, Error *error);
/* The start of the first segment along a history that lies after scn; 0 if there is none. */
Scn listing_next(const Listing *listing, const History *history, Scn scn);
void listing_free(Listing *listing);
