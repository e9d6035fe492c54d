/* Copies one materialized view again, for when the log does not say how its rows changed. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/pg/connection.h"

/* In the target's open transaction, replaces the rows of the table that stands for the view, and records the snapshot
 * that they are from. The view goes by its oid, since the source may have renamed it since. name is the target's. */
MUST_CHECK bool view_copy(PGconn *target, const ApplySettings *settings, uint32_t oid, TableName name, Error *error);
