/* The places where a base backup's logs may be, tried in turn: a folder, a restore_command, and the backup's own
 * pg_wal. */
#pragma once

#include "common/io/file.h"
#include "common/wal/history.h"

typedef struct {
    const char *folder;          /* may be NULL */
    const char *restore_command; /* may be NULL */
    Path backup_logs;
    Path scratch;  /* the folder into which the command restores; made when it is first needed */
    Error refusal; /* why the command last gave no file */
} Shelf;

typedef struct {
    bool exists;
    bool is_unfinished; /* a .partial file, or one that a server was still writing */
    Path path;          /* valid until the next search */
} ShelvedFile;

MUST_CHECK bool shelf_find(Shelf *shelf, const char *name, ShelvedFile *file, Error *error);
/* The name of a segment of that history that comes after this SCN's; empty if there is none. A command cannot list its
 * files, so it is asked for the next few. */
MUST_CHECK bool shelf_later_segment(Shelf *shelf, const History *history, Scn scn, uint32_t segment_size,
                                    SegmentName *name, Error *error);
void shelf_close(Shelf *shelf);
