/* DDL that a reload has overtaken. The load gave a table the source's later rows, but left it the definition that it
 * had, so that the target's own indexes, views and grants stay. What the DDL does beside the rows is still due.
 *
 * placer.reloaded has a row for each table of such a load: the commit after which its DDL is due, and its copy, unless
 * the load made that anew. The row of OID 0 stands for all else, after a reload of everything. */
#pragma once

#include "apply/ddl/carrier.h"

/* Whether any change of this transaction may be due. */
bool overtaken_are_due(Carrier *carrier, const Transaction *transaction);
/* What remains of a change that a load's snapshot covers, which the caller owns; NULL if nothing. */
json_t *overtaken_remainder(Carrier *carrier, const Transaction *transaction, const json_t *change);
/* Notes that the table's definition on the target may be out of date. oid is the source's. */
void overtaken_note_doubt(Carrier *carrier, uint32_t oid, const json_t *table, const char *reason);
