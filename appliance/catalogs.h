/* The changes that the first release queued have no "catalog" (docs/definitions.md), which rules may need. The member
 * "catalogs" of source.json stands in for it: by database, that of all its tables at the time of the upgrade. */
#pragma once

/* Does nothing after the first time. A failure is logged: only a consumer that needs the catalog then stops. */
void catalogs_record(const char *home);
