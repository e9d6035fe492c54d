/* What a consumer must know of the source beside its changes. The receiver records it when a build is stored, so that
 * instantiation needs no running capture, and propagation forwards it whatever its rules.
 *
 *   {"system_id": "7301…", "server_version": 150008, "segment_size": 16777216,
 *    "dropped_xid": 812,        the highest xid in any queue file that was purged
 *    "databases": {"app": {"oid": 16384, "encoding": "UTF8", "fence_xid": 740, "build_scn": "0/3000100"}},
 *    "census": {...}, "holes": [...],      what capture has noticed: miner/capture/census.h and holes.h
 *    "replaced": ["7288…"],     earlier clusters that this one is an upgrade of
 *    "rewinds": [{"timeline": 1, "scn": "0/5000000"}]}      commits on that timeline from there on were taken back
 *
 * A database's members are those of the build that capture began it with: a later build leaves them alone. */
#pragma once

#include "common/json/tree.h"

/* The caller owns *source; it is an empty object before the first build. */
MUST_CHECK bool source_load(const char *home, json_t **source, Error *error);

/* Changes it durably, under a lock. */
typedef bool SourceChange(json_t *source, void *context, Error *error);
MUST_CHECK bool source_update(const char *home, SourceChange *change, void *context, Error *error);

/* Whether that cluster is the source, or was until an upgrade. Positions and SCNs carry over from one to the next. */
bool source_knows_cluster(const json_t *source, uint64_t system_id);

/* A borrowed member of "databases". NULL, with an error that says to run a build, if there is none. */
MUST_CHECK json_t *source_database(const json_t *source, const char *database, Error *error);
