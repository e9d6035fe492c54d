/* Keeps a user's objects out of the target's schema "placer", where they could stand in for the books or change them.
 */
#pragma once

#include "common/queue/entry.h"

/* schema and name are the target's. */
MUST_CHECK bool books_guard_name(const char *schema, const char *name, Error *error);
/* For an entry that has been through the rules. */
MUST_CHECK bool books_guard_entry(const Entry *entry, Error *error);
