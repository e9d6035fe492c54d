/* The target's list of what was not carried, which `status` and `cutover` show. */
#pragma once

#include "apply/ddl/carrier.h"

/* What a note is about. The source's oid keeps it attached to the object through renames. */
typedef struct {
    uint32_t oid;
    const char *part;  /* "" for the object itself; else such as "owner" or "default 3" */
    const char *label; /* for the operator: index public.orders_lower_idx */
} Subject;

/* From the members "oid", "part" and "label", which it borrows. */
Subject subject_from_tree(const json_t *tree);

#define PART_ROWS "rows"

/* Also logs a warning. remedy is the statement or command that would mend it, or NULL. */
void note_add(Carrier *carrier, Subject subject, const char *reason, const char *remedy);
/* Notes the carrier's last refusal, of this statement. A foreign key that the rows break is marked as postponed. */
void note_refusal(Carrier *carrier, Subject subject, const char *sql);
/* By its label, or by its oid and part; with a NULL part, every note on that object. */
void note_clear(Carrier *carrier, Subject subject);
NEVER_NULL const char *note_reload_remedy(Carrier *carrier, const json_t *table);
/* Notes that a table's rows are not on the target. */
void note_missing_rows(Carrier *carrier, const json_t *table, const char *reason);
void note_unlogged(Carrier *carrier, const json_t *table);

/* Runs the postponed statements again, and forgets those that now work. */
void notes_retry_postponed(Carrier *carrier);
