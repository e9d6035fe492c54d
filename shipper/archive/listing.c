#include "shipper/archive/listing.h"

#include "common/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool walk(const char *folder, bool every_name, ListingVisit *visit, void *context, Error *error)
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
        done = (!every_name && log_name_kind(entry->d_name) == LOG_NAME_OTHER) || visit(entry->d_name, context, error);
    }
    closedir(stream);
    return done;
}

bool listing_walk(const char *folder, ListingVisit *visit, void *context, Error *error)
{
    return walk(folder, false, visit, context, error);
}

static bool add_name(const char *name, void *context, Error *error)
{
    (void)error;
    Listing *listing = context;
    const LogNameKind kind = log_name_kind(name);
    SegmentId id;
    listing->name_count++;
    if (kind == LOG_NAME_SEGMENT && strncmp(name, listing->last, SEGMENT_NAME_LENGTH) > 0)
        memcpy(listing->last, name, SEGMENT_NAME_LENGTH);
    if (kind == LOG_NAME_OTHER && segment_name_leads(name) && !strstr(name, ".partial") && !strstr(name, ".backup") &&
        strcmp(name, listing->last_unreadable) > 0)
        snprintf(listing->last_unreadable, sizeof listing->last_unreadable, "%s", name);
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
    struct stat facts;
    if (stat(folder, &facts) == 0)
        listing->folder_id = (uint64_t)facts.st_dev << 32 ^ facts.st_ino;
    return walk(folder, true, add_name, listing, error);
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

bool listing_is_filled(const Listing *listing, uint64_t filled_folder)
{
    return listing->last[0] || (filled_folder != 0 && filled_folder == listing->folder_id);
}

bool listing_ends_unreadable(const Listing *listing)
{
    return strncmp(listing->last_unreadable, listing->last, SEGMENT_NAME_LENGTH) > 0;
}

bool listing_refuse_unreadable(const Listing *listing, const char *folder, Error *error)
{
    return error_set(
        error, ERROR_FAILED,
        "Set restore_command to a command that decodes it. Or archive each log under its own name, bare or "
        "with .gz, .lz4, .zst, .xz or .bz2.",
        "cannot read \"%s/%s\": its suffix is not one that placer knows", folder, listing->last_unreadable);
}

bool listing_refuse_empty(const char *folder, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "Mount it, or set archive_dir to the folder that archive_command fills. A backup tool's own "
                     "layout needs restore_command. If it has only been purged, `placer-ship switch` puts a log there.",
                     "the archive \"%s\" has no log in it", folder);
}

void listing_free(Listing *listing)
{
    free(listing->segments);
    *listing = (Listing){0};
}
