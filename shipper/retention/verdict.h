/* Whether capture still needs a log. It goes by cluster, timeline history and position, never by name or age alone. */
#pragma once

#include "common/wire/inventory.h"
#include "shipper/settings.h"

/* clang-format off */
#define OPTION_POLICY {.name = "policy", .value = "POLICY", \
    .help = "a log may go once it is shipped, mined (the default) or applied"}
/* clang-format on */

/* The mining host's word on retention, under one policy. */
typedef struct {
    size_t policy;
    Link *link;
    Inventory inventory;
} Retention;

/* Reads --policy. */
MUST_CHECK bool retention_choose(Retention *retention, const Arguments *arguments, Error *error);
/* Asks anew, and connects first if need be. Any failure means that nothing can be told. */
MUST_CHECK bool retention_ask(Retention *retention, const Settings *settings, Error *error);
void retention_close(Retention *retention);

/* ERROR_CONFIG unless the text is the name or path of a log, with or without a suffix. */
MUST_CHECK bool retention_check_name(const char *text, Error *error);
/* The oldest segment to keep. False, with the reason, if every log is needed. */
MUST_CHECK bool retention_oldest(const Retention *retention, SegmentId *oldest, Error *reason);
/* Whether the log of this name may go. path, which may be NULL, is a file whose header says whose log it is. */
MUST_CHECK bool retention_releases(const Retention *retention, const char *name, const char *path, Error *reason);
/* Whether all before it may, on any timeline, which is what pg_archivecleanup removes. */
MUST_CHECK bool retention_releases_before(const Retention *retention, const char *name, const char *path,
                                          Error *reason);
