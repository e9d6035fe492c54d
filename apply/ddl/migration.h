/* One ENTRY_DDL on its way to the target. An entry is the net effect of many statements, so it is carried in phases
 * that suit any of them: see migration_run(). For this folder only. */
#pragma once

#include "apply/ddl/backlog.h"
#include "apply/ddl/change.h"

typedef struct {
    Carrier *carrier;
    Backlog *backlog;
    Change *changes; /* parents before the tables that inherit from them; else in the source's order */
    size_t count;
    Map by_oid;
    json_t *remainders; /* overtaken.h; NULL if none is due */
    json_t *texts;      /* the DDL trigger's, by oid and part */
} Migration;

void migration_run(Carrier *carrier, Backlog *backlog, const Entry *entry);

/* for (Change *change = NULL; (change = migration_next(migration, KIND_TABLE, change));) */
Change *migration_next(const Migration *migration, Kind kind, Change *previous);
/* The change of a referenced object, or NULL. */
Change *migration_find(const Migration *migration, Kind kind, const json_t *reference);
/* The SQL that the DDL trigger sent for an expression that the dictionary could not render. NULL, which is noted, if
 * there is none or it must not run on the target. */
const char *migration_expression(Migration *migration, Subject subject);
/* Runs a statement that the rows do not depend on, and notes a refusal. */
bool migration_carry(Migration *migration, Subject subject, const char *sql);
/* The same for the statement that creates the change's object. */
bool migration_create(Migration *migration, const Change *change, const char *sql);
/* False, with the refusal and no note, unless it was created or the target has it already. */
bool migration_try_create(Migration *migration, const Change *change, const char *sql);
/* Makes the definition's schema if the target lacks it, as it may under a transformation. */
void migration_provide_schema(Migration *migration, const json_t *tree);
/* Forgets the notes on an object, or with a NULL part on all of it. */
void migration_forget(Migration *migration, Subject subject);
