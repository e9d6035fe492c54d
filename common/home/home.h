/* A home is a private folder that serves one source cluster. Its processes share nothing but these files:
 *
 *   placer.conf       the settings
 *   home.json         the home's format version and its random id
 *   source.json       what is known of the source (source.h)
 *   logs/             received segments and timeline histories
 *   builds/           received dictionary builds
 *   dictionary/       LMDB: the dictionary and capture's commit point
 *   spill/            open transactions
 *   queue/            committed changes
 *   consumers/NAME/   each consumer's position and own files (consumer.h)
 *   roster/           an empty file for each consumer
 *   reports/          what each process last said of itself (report.h)
 *   locks/ */
#pragma once

#include "common/io/file.h"

enum {
    HOME_FORMAT_VERSION = 1,
    /* A process that was just killed may still hold its lock, so a holder is waited on before it counts as a copy. */
    HOME_LOCK_WAIT_MS = 5000,
    /* For a lock that is only held while a small file is replaced, which a busy disk can still make slow. */
    HOME_SHORT_LOCK_WAIT_MS = 60000,
};

typedef struct {
    char text[33];
} HomeId;

/* Makes the folders and home.json, where they are missing. */
MUST_CHECK bool home_create(const char *home, Error *error);
/* Whether a name is one that a home has from its creation. */
bool home_has_part(const char *name);
/* Makes those that are gone, so that what they held is missed as any lost file is. */
MUST_CHECK bool home_provide_folders(const char *home, Error *error);
/* Fails unless this is a home that this release and this user can open. id may be NULL. */
MUST_CHECK bool home_check(const char *home, HomeId *id, Error *error);

/* Locks are named as reports are: "run", "capture", "apply.main". Release one with file_close(). */
MUST_CHECK bool home_lock(const char *home, const char *name, int64_t wait_ms, File *lock, Error *error);
bool home_is_locked(const char *home, const char *name);
