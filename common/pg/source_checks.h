/* What either host's `doctor` asks of a source database. Nothing here changes it. */
#pragma once

#include "common/cli/findings.h"
#include "common/pg/connection.h"

/* Replica identities, types with no decoder, and what the log does not carry. wanted may be NULL, for every table. */
typedef bool TableWanted(void *context, uint32_t oid);
void source_check_tables(PGconn *source, TableWanted *wanted, void *context, Findings *findings, const char *subject);
