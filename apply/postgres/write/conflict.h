/* Writes one row change, and resolves the conflict if it meets one. */
#pragma once

#include "apply/postgres/write/writer.h"

/* A conflict that no line resolves is ERROR_FAILED. Each that is resolved is counted and recorded. */
MUST_CHECK bool conflict_write(Writer *writer, const TargetTable *target, const Change *change, Error *error);

/* An echo is one of the target's own changes, back from the source. If this apply has written its row meanwhile, two
 * changes have crossed, and the echo says how that ended on the source. Otherwise it is passed over. */
MUST_CHECK bool conflict_write_echo(Writer *writer, const TargetTable *target, const Change *change, Error *error);
/* For merging: a later call fails unless the echo is one to pass over. */
MUST_CHECK bool conflict_rule_out_echo(Writer *writer, const TargetTable *target, const Change *change, Error *error);
