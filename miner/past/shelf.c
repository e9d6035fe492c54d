#include "miner/past/shelf.h"

#include "common/base/log.h"
#include "common/io/folder.h"
#include "common/wal/archive.h"
#include "common/wal/restore.h"
#include "common/wal/segment.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LONGEST_GAP_SOUGHT = 3 /* in segments, behind a restore_command */
};

/* A server's own folder also holds the segment that it is writing, and recycled ones under future names. */
static bool is_unfinished(const char *folder, const char *name)
{
    return path_exists(path_format("%s/archive_status", folder).text) &&
           !path_exists(path_format("%s/archive_status/%s.done", folder, name).text) &&
           !path_exists(path_format("%s/archive_status/%s.ready", folder, name).text);
}

static bool find_whole(const char *folder, const char *name, ShelvedFile *file)
{
    file->exists = folder && archive_find(folder, name, &file->path);
    file->is_unfinished = file->exists && is_unfinished(folder, name);
    return file->exists;
}

/* pg_receivewal puts ".partial" last, and an archiver that compresses puts its suffix last. */
static bool find_partial(const char *folder, const char *name, ShelvedFile *file)
{
    static const char *const SUFFIXES[] = {".partial", ".gz.partial", ".lz4.partial"};
    for (size_t at = 0; folder && !file->exists && at < LENGTH_OF(SUFFIXES); at++)
        file->exists = archive_find(folder, path_format("%s%s", name, SUFFIXES[at]).text, &file->path);
    file->is_unfinished = file->exists;
    return file->exists;
}

static bool make_scratch(Shelf *shelf, Error *error)
{
    if (shelf->scratch.text[0])
        return true;
    const char *temporary = getenv("TMPDIR");
    Path scratch = path_format("%s/placer-XXXXXX", temporary && temporary[0] ? temporary : "/tmp");
    if (!mkdtemp(scratch.text))
        return error_system(error, "could not create the folder \"%s\"", scratch.text);
    shelf->scratch = scratch;
    return true;
}

static bool restore(Shelf *shelf, const char *name, ShelvedFile *file, Error *error)
{
    if (!make_scratch(shelf, error))
        return false;
    Error failure;
    *file = (ShelvedFile){.path = path_format("%s/restored", shelf->scratch.text)};
    file->exists = restore_command_run(shelf->restore_command, name, file->path.text, NULL, NULL, &failure);
    if (file->exists)
        return true;
    *(failure.system_code == ENOENT ? &shelf->refusal : error) = failure;
    return failure.system_code == ENOENT;
}

bool shelf_find(Shelf *shelf, const char *name, ShelvedFile *file, Error *error)
{
    if (find_whole(shelf->folder, name, file))
        return true;
    if (shelf->restore_command && !restore(shelf, name, file, error))
        return false;
    if (!file->exists && !find_partial(shelf->folder, name, file))
        find_whole(shelf->backup_logs.text, name, file);
    return true;
}

/* Such a timeline may fork anywhere. With its file, it would have been followed if it came from the backup. */
static bool lacks_history(const Shelf *shelf, uint32_t timeline)
{
    Path path;
    return !archive_find(shelf->folder, history_name(timeline).text, &path);
}

static bool restore_later_segment(Shelf *shelf, const History *history, Scn scn, uint32_t segment_size,
                                  SegmentName *name, Error *error)
{
    for (size_t tried = 0; tried < LONGEST_GAP_SOUGHT && !name->text[0]; tried++) {
        scn += segment_size;
        const SegmentName later = segment_name(history_file_timeline(history, scn, segment_size), scn, segment_size);
        ShelvedFile file;
        if (!restore(shelf, later.text, &file, error))
            return false;
        if (file.exists)
            *name = later;
    }
    return true;
}

bool shelf_later_segment(Shelf *shelf, const History *history, Scn scn, uint32_t segment_size, SegmentName *name,
                         Error *error)
{
    NameList files = {0};
    *name = (SegmentName){0};
    if (shelf->folder && !folder_list(shelf->folder, &files, error))
        return false;
    for (size_t at = 0; at < files.count && !name->text[0]; at++) {
        uint32_t timeline;
        Scn start;
        if (log_name_kind(files.names[at]) != LOG_NAME_SEGMENT ||
            !segment_name_parse(files.names[at], segment_size, &timeline, &start))
            continue;
        const bool follows = timeline > history_timeline(history)
                                 ? lacks_history(shelf, timeline)
                                 : start > scn && timeline == history_file_timeline(history, start, segment_size);
        const SegmentName found = segment_name(timeline, start, segment_size);
        if (follows && !is_unfinished(shelf->folder, found.text))
            *name = found;
    }
    name_list_free(&files);
    return !shelf->restore_command || restore_later_segment(shelf, history, scn, segment_size, name, error);
}

void shelf_close(Shelf *shelf)
{
    Error error;
    if (shelf->scratch.text[0] && !folder_remove(shelf->scratch.text, &error))
        log_warning("%s", error.message);
    shelf->scratch.text[0] = '\0';
}
