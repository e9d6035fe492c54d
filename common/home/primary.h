/* The source's primary as the receiver last saw it, for those who connect to a server and must know that it is that
 * one. miner/receive/followed.h writes the two files. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/scn.h"
#include "common/io/path.h"

enum {
    FOLLOWED_FORMAT_VERSION = 1
};

/* 0 for what is not known, which in a home that propagation feeds is everything. */
typedef struct {
    uint32_t timeline;
    Timestamp started; /* by its own clock */
    Scn flushed;
    Timestamp seen; /* by this host's clock */
} SeenPrimary;

Path primary_record_path(const char *home);
Path primary_sighting_path(const char *home);

MUST_CHECK bool primary_load(const char *home, uint64_t system_id, SeenPrimary *primary, Error *error);
