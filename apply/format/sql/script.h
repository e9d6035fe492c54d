/* What redo, undo and dump scripts share. A script is script_add_start(), transactions, and script_add_end(). */
#pragma once

#include "common/base/map.h"
#include "common/queue/entry.h"

/* A zeroed Script is empty and valid. */
typedef struct {
    char *database; /* of its first change */
    uint32_t database_oid;
    Map warned_views;
    Map holders; /* the OID of the table that has had each name, by the name's hash */
    Map guarded; /* by OID, the serial of the table that the open transaction has a guard for */
} Script;

void script_free(Script *script);
/* A script runs in one database, so a change in a second one is refused. */
MUST_CHECK bool script_check_database(Script *script, const Transaction *transaction, Error *error);
/* SQL cannot write to a materialized view. True for one, with a warning the first time. */
bool script_leaves_out(Script *script, const Table *table);
/* Call before a statement names the table. Unless the transaction has it already, adds the line that stops the script
 * if another table has taken the name. Refuses a name that has changed hands within the script. */
MUST_CHECK bool script_guard_table(Script *script, Buffer *out, const Transaction *transaction, const Table *table,
                                   Error *error);
/* Notes the names that tables had before some DDL. */
void script_note_ddl(Script *script, const json_t *detail);

/* Between these two, psql stops at an error, prints no rows, and fails if its input ends. */
void script_add_start(Buffer *out);
void script_add_end(Buffer *out);
/* Settings under which the values read as they were written, and no trigger fires. With is_local they end with the
 * transaction. */
void script_add_settings(Buffer *out, bool is_local);
/* The routines in pg_temp that statements and the calls below rely on. */
void script_add_routines(Buffer *out);
/* Between these two nothing can commit, not even `psql -1`. The second checks the constraints. */
void script_add_hold(Buffer *out);
void script_add_release(Buffer *out);

/* Moves a sequence forward, if it is there and is behind. name is SQL. The caller ends the statement. */
void script_add_advance(Buffer *out, const char *name, const char *value, bool is_called);
/* Ends the statement that began at start. A checked one stops the script unless it hit exactly one row. */
void script_end_statement(Buffer *out, size_t start, bool checked);
/* "-- xid 742 …", as a line. */
void script_add_heading(Buffer *out, const Transaction *transaction);
