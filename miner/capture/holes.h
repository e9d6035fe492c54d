/* Where the queue lacks changes that a consumer may have counted on. It is the member "holes" of capture's facts and
 * of source.json, oldest first:
 *
 *   [{"kind", "database", "scn", "time", "xid", "tables": [{"oid", "schema", "name", "parents"}]}]
 *
 * With no "tables", any table of the database may have the hole. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/rule_set.h"
#include "miner/capture/saved/point.h"

#define HOLE_SKIPPED "skipped" /* by `capture skip` */
#define HOLE_BREAK "break"     /* as MARK_BREAK */
#define HOLE_RULES "rules"     /* the rules of [capture] were edited */
#define HOLE_HIDDEN "hidden"   /* an exclude of [capture] followed a table to a name that is captured */

/* Noting one again changes nothing, so a log can be mined twice. */
void holes_note_skipped(CommitPoint *point, const Transaction *transaction);
void holes_note_break(CommitPoint *point, const Transaction *transaction);
void holes_note_hidden(CommitPoint *point, const Transaction *transaction, const Table *table);
/* Makes these the point's rules from that SCN on, and notes the tables for which that is a change. rules may be NULL.
 */
MUST_CHECK bool holes_note_rules(CommitPoint *point, Dictionary *dictionary, const RuleSet *rules, Scn scn,
                                 bool *changed, Error *error);

/* Just enough of one of "tables" to match rules with. It borrows the tree. */
Table hole_table(const json_t *tree, Arena *arena);
