/* The major versions of PostgreSQL that placer supports. */
#pragma once

enum {
    SERVER_MAJOR_OLDEST = 14,
    SERVER_MAJOR_NEWEST = 18,
};
