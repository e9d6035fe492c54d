/* Writes one row change, and resolves the conflict if it meets one. */
#pragma once

#include "apply/postgres/write/writer.h"

/* A conflict that no line resolves is ERROR_FAILED. Each that is resolved is counted and recorded. */
MUST_CHECK bool conflict_write(Writer *writer, const TargetTable *target, const Change *change, Error *error);
