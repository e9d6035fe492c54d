/* The user that a home belongs to, or will. Under root, setup acts as that user for all but systemd and --via. */
#pragma once

#include "common/io/file.h"

#include <sys/types.h>

typedef struct {
    char name[256];
    Path folder; /* the user's own */
    uid_t user;
    gid_t group;
} Owner;

/* Under root it is the owner of the home, or of the nearest folder above it; never root itself. */
MUST_CHECK bool owner_find(const char *home, Owner *owner, Error *error);
MUST_CHECK bool owner_assume(const Owner *owner, Error *error);
MUST_CHECK bool owner_leave(Error *error);
