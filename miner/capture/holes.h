/* Notes holes (common/queue/holes.h) in capture's facts. */
#pragma once

#include "common/queue/entry.h"
#include "common/queue/holes.h"
#include "common/rules/rule_set.h"
#include "miner/capture/saved/point.h"

/* Noting one again changes nothing, so a log can be mined twice. */
void holes_note_skipped(CommitPoint *point, const Transaction *transaction);
void holes_note_break(CommitPoint *point, const Transaction *transaction);
void holes_note_hidden(CommitPoint *point, const Transaction *transaction, const Table *table);
/* Makes these the point's rules from that SCN on, and notes the tables for which that is a change. rules may be NULL.
 */
MUST_CHECK bool holes_note_rules(CommitPoint *point, Dictionary *dictionary, const RuleSet *rules, Scn scn,
                                 bool *changed, Error *error);
