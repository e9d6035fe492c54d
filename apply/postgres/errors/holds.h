/* The rows that queued transactions change. A later change to one of them must be queued too: if it went through, the
 * retry would write older values over it, and without a full old row nothing would notice. */
#pragma once

#include "apply/postgres/books/snapshots.h"
#include "apply/postgres/write/change.h"

typedef struct Holds Holds;

Holds *holds_new(void);
void holds_free(Holds *holds); /* accepts NULL */

/* Takes in the queued transactions that committed before `before` and after any taken in so far. Changes that a load
 * has overtaken hold nothing. */
MUST_CHECK bool holds_extend(Holds *holds, PGconn *target, const char *apply, const Snapshots *snapshots, Scn before,
                             Error *error);

/* ERROR_FAILED if the change, or emptying the table, has to wait. Any thread may ask. */
MUST_CHECK bool holds_check_change(Holds *holds, const Change *change, Error *error);
MUST_CHECK bool holds_check_table(Holds *holds, const Table *table, Error *error);
