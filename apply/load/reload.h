/* A reload that leaves tables their definitions, while the apply may be behind their DDL (apply/ddl/overtaken.h). */
#pragma once

#include "apply/load/load.h"

/* For a reload of everything: sets load->ddl_after, and reads what is pending, if the queue has all that the apply has
 * yet to do. */
MUST_CHECK bool reload_read_pending(Load *load, const Consumer *earlier, Error *error);
/* Records whose DDL is still due. If that DDL is lost, it notes the tables that differ from the source's instead. */
MUST_CHECK bool reload_record(Load *load, Error *error);

/* After the target has refused a reloaded table's rows: drops the constraint that they break and notes it, if DDL that
 * the apply has not reached may drop it too. Returns whether it did. */
bool reload_make_way(const Load *load, const LoadTable *table, const PGresult *refusal, Carrier *target);
