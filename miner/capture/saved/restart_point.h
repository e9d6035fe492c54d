/* Saved copies of capture's state, in restart/SCN/ of a home. Mining can start again at one, with the logs after it:
 * `capture rewind` and `mine` do. Each is a state folder (point.h) that gets its name only when it is whole. */
#pragma once

#include "miner/capture/saved/point.h"

typedef struct {
    Scn scn;
    Timestamp time; /* when it was taken */
} RestartPoint;

/* Where a replaced source's logs wait to be purged. */
Path retired_folder(const char *home);
Path restart_point_folder(const char *home);
Path restart_point_path(const char *home, Scn scn);
/* Oldest first. The caller frees *points. */
MUST_CHECK bool restart_point_list(const char *home, RestartPoint **points, size_t *count, Error *error);
/* The newest at or before scn; zeroed if there is none. */
MUST_CHECK bool restart_point_before(const char *home, Scn scn, RestartPoint *point, Error *error);
/* Zeroed if there is none. */
MUST_CHECK bool restart_point_oldest(const char *home, RestartPoint *point, Error *error);
MUST_CHECK bool restart_point_remove(const char *home, Scn scn, Error *error);
/* Removes those past an SCN, which a fork there has made useless. */
MUST_CHECK bool restart_point_remove_after(const char *home, Scn scn, Error *error);

/* Saves the commit point, unless no database is captured or it is saved already. Hold the turn, with the dictionary
 * closed. */
MUST_CHECK bool restart_point_take(const char *home, Error *error);
/* Copies the dictionary and links the spill files of a state folder that nobody is changing. */
MUST_CHECK bool state_copy(const char *folder, const char *copy, Error *error);

/* A restart point opened for reading on from. Give point.miner to miner_restore() with read_only. */
typedef struct {
    Dictionary *dictionary; /* a private copy, never to be committed */
    CommitPoint point;
    Path spill_folder;
    Path scratch;
} SavedState;

/* scn is that of a restart point. Call saved_state_close() after a failure too. */
MUST_CHECK bool saved_state_open(const char *home, Scn scn, SavedState *state, Error *error);
void saved_state_close(SavedState *state);
