/* Tables that DDL moves into or out of a rule set's reach. For this folder only. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/lines.h"

/* Call first for each ENTRY_DDL. It keeps the set's tracked tables up, so that the entry is judged with them. */
void moves_track(const RuleSet *rules, const Entry *entry);

/* Whether, after this change, the consumer should have rows of the table that it was never given. */
bool move_lacks_rows(const RuleSet *rules, const char *database, const json_t *change);
/* Whether the table goes out of the rules. */
bool move_leaves(const RuleSet *rules, const char *database, const json_t *change);
/* Whether it drops a table that had left, and whose copy the consumer still has under this name. */
bool move_drops_stale_copy(const RuleSet *rules, const char *database, const json_t *change);
/* Whether an exclude follows the table to a name that the consumer wants: one that an include gives exactly, or that
 * an included table gives up in this very entry. */
bool move_hides_name(const RuleSet *rules, const Entry *entry, const json_t *change);
