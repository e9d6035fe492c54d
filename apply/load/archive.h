/* The table of contents of a pg_dump custom archive. Unlike a script, it tells each statement's object and what that
 * depends on, which is what rules are applied to. */
#pragma once

#include "common/base/arena.h"

typedef struct {
    int32_t id;
    uint32_t catalog; /* the oid of the object's catalog, or 0 */
    uint32_t oid;
    const char *kind; /* "TABLE", "FK CONSTRAINT", "ACL" */
    const char *tag;
    const char *schema; /* these are "" if there is none */
    const char *owner;
    const char *sql;
    const char *drop_sql;
    bool after_data;
    const int32_t *needs; /* ids, some of which may not be in the archive */
    size_t need_count;
} ArchiveItem;

typedef struct {
    ArchiveItem *items; /* in an order that can be run */
    size_t count;
    Arena arena;
} Archive;

/* Call archive_free() after a failure too. */
MUST_CHECK bool archive_parse(const void *bytes, size_t size, Archive *archive, Error *error);
void archive_free(Archive *archive);
