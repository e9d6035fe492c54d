/* A rule set applied to a stream of entries. What comes out is again whole transactions, with the target's names.
 *
 * - A transaction of which nothing passes does not come out at all, so its BEGIN is held until its first change.
 * - Marks always pass, whatever their database.
 * - An update that moves a row into a subset comes out as an insert, and out of it as a delete.
 * - An added column is VALUE_ABSENT in an old row, unless it is a constant and the old row is OLD_FULL.
 * - In DDL, a table has "entered" if it was outside the rules, "left" if it now is, and "lacks_rows" if it needs a
 * load.
 * - A rewrite comes out as updates if the rules do not let the table be emptied. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/rule_set.h"

typedef struct Filter Filter;

/* What one entry became: nothing, an entry, or a BEGIN and an entry. They are borrowed until the next call, and no
 * longer than the entry that went in. */
typedef struct {
    const Entry *entries[2];
    size_t count;
} Passed;

/* Borrows the rules. */
Filter *filter_new(const RuleSet *rules);
void filter_free(Filter *filter); /* accepts NULL */

/* A BEGIN drops any transaction left open. A change that the rules cannot judge is an error, never a skip. */
MUST_CHECK bool filter_pass(Filter *filter, const Entry *entry, Passed *passed, Error *error);

/* Keeps the rules' tracked tables up from an entry that is otherwise passed over. */
void filter_track(const RuleSet *rules, const Entry *entry);

/* Asked about each row change before any rule, with the source's table; true drops it. A consumer whose first load
 * already holds a change says so here, so that a change from before a replica identity was mended does not stop it. */
typedef bool RowVeto(void *context, const Transaction *transaction, const Table *table);
void filter_set_veto(Filter *filter, RowVeto *veto, void *context);

/* Ways in which a table's changes no longer add up to its rows. */
typedef enum {
    GAP_ENTERED,   /* it came under the rules, or under other conditions, with rows that never passed */
    GAP_HIDDEN,    /* an exclude followed it to a name that the consumer wants */
    GAP_REWRITTEN, /* the rules let a rewrite's new values pass in no form */
    GAP_KEPT_ROWS, /* a rewrite passes as updates, which do not reach the rows whose deletes were left out */
    GAP_NEW_KEYS,  /* a rewrite passes as updates by key, and may have changed the keys */
} GapKind;

typedef struct {
    GapKind kind;
    const Transaction *transaction;
    const Table *table; /* the source's; it may have only its names and its OID */
} Gap;

/* Told of each gap that is not vetoed; false fails the entry. Without one, a rewrite that cannot pass is a warning. */
typedef bool GapObserver(void *context, const Gap *gap, Error *error);
void filter_set_observer(Filter *filter, GapObserver *observer, void *context);
