/* What redo and undo scripts share. */
#pragma once

#include "common/base/map.h"
#include "common/queue/entry.h"

/* A zeroed Script is empty and valid. */
typedef struct {
    char *database; /* of its first change */
    uint32_t database_oid;
    Map warned_views;
} Script;

void script_free(Script *script);
/* A script runs in one database, so a change in a second one is refused. */
MUST_CHECK bool script_check_database(Script *script, const Transaction *transaction, Error *error);
/* SQL cannot write to a materialized view. True for one, with a warning the first time. */
bool script_leaves_out(Script *script, const Table *table);

/* Settings under which the values read as they were written, and no trigger fires. With in_transaction it begins one,
 * and they end with it. */
void script_add_preamble(Buffer *out, bool in_transaction);
/* Ends the statement that began at start. A checked one stops the script unless it hit exactly one row. */
void script_end_statement(Buffer *out, size_t start, bool checked);
/* "-- xid 742 …", as a line. */
void script_add_heading(Buffer *out, const Transaction *transaction);
