/* A home's builds/ folder: one folder for each dictionary build, which gets its name only when it is whole and synced.
 * It holds manifest.json and the copied files. Storing one raises an event for a Watch on builds/.
 *
 * The first build sets the home's cluster in source.json. Another cluster's builds are stored too, and change nothing
 * else until `capture replace-source` takes them up. */
#pragma once

#include "common/build/manifest.h"
#include "miner/receive/workspace.h"

typedef struct {
    char name[64]; /* of its folder */
    uint64_t system_id;
    uint32_t timeline;
    Scn start_scn; /* the log from here to end_scn makes the copy consistent */
    Scn end_scn;
    uint64_t fence_xid;
    uint32_t database_oid;
    char database[256];
    uint32_t encoding;
    uint32_t segment_size;
    int server_version;
} StoredBuild;

Path build_store_folder(const char *home);
Path build_store_path(const char *home, const StoredBuild *build);
/* That cluster's builds, or with 0 every cluster's, by start_scn. The caller frees *builds. */
MUST_CHECK bool build_store_list(const char *home, uint64_t system_id, StoredBuild **builds, size_t *count,
                                 Error *error);
MUST_CHECK bool build_store_remove(const char *home, const StoredBuild *build, Error *error);
/* Adds the build's database to source.json unless it is there, and its cluster if the home has none. */
MUST_CHECK bool build_store_record(const char *home, const StoredBuild *build, Error *error);

/* The lowest SCN at which a build that is announced and not yet stored can start, or SCN_MAX. On a primary a build is
 * announced before its start_scn is written, so a miner that reads the log, then asks this, then lists the builds,
 * never passes a build unaware. On a standby it starts at the last restartpoint, which may have been mined already.
 * An announcement ends with its connection, which raises no event. */
Scn build_store_hold(const char *home);

/* For the receiver. The announcement lasts until build_store_withdraw(), or the end of the process. */
MUST_CHECK bool build_store_announce(const char *home, const Workspace *workspace, Scn scn, File *announcement,
                                     Error *error);
void build_store_withdraw(File *announcement);
/* Moves a folder of synced files into the store, with its manifest, and records it. */
MUST_CHECK bool build_store_add(const char *home, const char *folder, const Manifest *manifest, Error *error);
