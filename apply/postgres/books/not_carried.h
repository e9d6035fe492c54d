/* What the source has and the target lacks, for `status` and `cutover`. apply/ddl/notes.h writes it. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/json/tree.h"
#include "common/pg/connection.h"

/* Conditions on a row of placer.not_carried. A load leaves an object that the target has as it is, so the note of a
 * change to one must stay. */
#define SQL_NOTE_IS_OF_CODE "(part = '' AND object ~ '^(view|function|procedure|aggregate|trigger|rule|policy) ')"
#define SQL_NOTE_LACKS_TEXT "(reason = 'its text cannot be read from the log' AND object !~ '^materialized view ')"
#define SQL_NOTE_OUTLIVES_RELOAD \
    "coalesce(source_oid <> 0 AND (" SQL_NOTE_IS_OF_CODE " OR " SQL_NOTE_LACKS_TEXT "), false)"

/* [{"object", "reason", "remedy", "rows_of", "is_expected"}] by object, which the caller owns. "rows_of" is the
 * source's OID of a table whose rows are what is lacking. A note is expected if a sound copy has it too. */
MUST_CHECK bool not_carried_list(PGconn *target, const char *apply, json_t **list, Error *error);
/* Drops the notes on the tables and views that the section's rules have come to leave out. */
MUST_CHECK bool not_carried_forget_excluded(PGconn *target, const ApplySettings *settings, const RuleSet *earlier,
                                            Error *error);
