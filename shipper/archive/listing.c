#include "shipper/archive/listing.h"

#include "common/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

bool listing_walk(const char *folder, ListingVisit *visit, void *context, Error *error)
{
    DIR *stream = opendir(folder);
    if (!stream) {
        error_system(error, "could not open the archive \"%s\"", folder);
        return error_hint(error, "Check the setting archive_dir, and that this user may read that folder.");
    }
    bool done = true;
    while (done) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            done = errno == 0 || error_system(error, "could not read the archive \"%s\"", folder);
            break;
        }
        done = log_name_kind(entry->d_name) == LOG_NAME_OTHER || visit(entry->d_name, context, error);
    }
    closedir(stream);
    return done;
}

static bool add_name(const char *name, void *context, Error *error)
{
    (void)error;
    Listing *listing = context;
    const LogNameKind kind = log_name_kind(name);
    SegmentId id;
    listing->name_count++;
    if ((kind == LOG_NAME_SEGMENT || kind == LOG_NAME_HISTORY) && log_name_timeline(name) > listing->newest_timeline)
        listing->newest_timeline = log_name_timeline(name);
    if (kind == LOG_NAME_SEGMENT && segment_name_parse(name, listing->segment_size, &id.timeline, &id.start) &&
        id.start >= listing->from) {
        listing->segments = memory_grow(listing->segments, &listing->capacity, listing->count + 1, sizeof id);
        listing->segments[listing->count++] = id;
    }
    return true;
}

bool listing_take(Listing *listing, const char *folder, uint32_t segment_size, Scn from, Error *error)
{
    listing_free(listing);
    listing->segment_size = segment_size;
    listing->from = segment_start(from, segment_size);
    return listing_walk(folder, add_name, listing, error);
}

Scn listing_next(const Listing *listing, const History *history, Scn scn)
{
    Scn next = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const SegmentId id = listing->segments[i];
        if (id.start > scn && (next == 0 || id.start < next) &&
            id.timeline == history_file_timeline(history, id.start, listing->segment_size))
            next = id.start;
    }
    return next;
}

void listing_free(Listing *listing)
{
    free(listing->segments);
    *listing = (Listing){0};
}
