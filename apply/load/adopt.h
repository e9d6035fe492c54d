/* Holds back what a target had of the source's before placer could make it passive: after --no-copy, a schema that was
 * loaded by hand, or a load by an earlier release. An object is the source's if the source has one of that name.
 * Call these outside a transaction, once the apply is in the books. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/pg/connection.h"

/* copies_views: a materialized view that becomes a table gets the source's rows at once. */
MUST_CHECK bool adopt_objects(PGconn *target, const ApplySettings *settings, bool copies_views, Error *error);
/* The same, unless that has been done since the apply started. */
MUST_CHECK bool adopt_objects_once(PGconn *target, const ApplySettings *settings, Error *error);
