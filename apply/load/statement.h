/* One item of the archive as the target gets it: transformed, and without code that must not run there. */
#pragma once

#include "apply/ddl/roles.h"
#include "apply/load/script.h"

typedef struct {
    ScriptItem *item;
    Subject subject;
    const char *sql;
    const char *journal; /* the entries to add with it */
    Ownership owner;
} Statement;

/* {schema: {sequence: table}} for a Renamer. The caller owns it. */
json_t *statement_sequence_owners(const Load *load);
/* False if there is nothing to run: it needs a dropped column, or it is withheld, which is then noted. */
bool statement_prepare(Load *load, const json_t *sequence_owners, ScriptItem *item, Statement *statement);
/* On any connection to the target. Only a table's refusal is a failure; the rest are noted. */
void statement_run(Carrier *carrier, const Statement *statement);
