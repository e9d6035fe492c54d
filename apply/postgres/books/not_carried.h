/* What the source has and the target lacks, for `status` and `cutover`. apply/ddl/notes.h writes it. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/json/tree.h"
#include "common/pg/connection.h"

/* [{"object", "reason", "remedy", "rows_of", "is_expected"}] by object, which the caller owns. "rows_of" is the
 * source's OID of a table whose rows are what is lacking. A note is expected if a sound copy has it too. */
MUST_CHECK bool not_carried_list(PGconn *target, const char *apply, json_t **list, Error *error);
/* Drops the notes on the tables and views that the section's rules have come to leave out. */
MUST_CHECK bool not_carried_forget_excluded(PGconn *target, const ApplySettings *settings, const RuleSet *earlier,
                                            Error *error);
