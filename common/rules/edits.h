/* What an edit of its rules means for a consumer that already holds rows. */
#pragma once

#include "common/rules/rule_set.h"

typedef struct {
    bool differs;
    /* The first line whose coming or going may leave a table with a hole, or with the rows of another subset. NULL if
     * the edit only leaves more out. It is as rule_set_lines() gives it, and borrowed from one of the sets. */
    const char *line;
    bool is_added;
} RulesEdit;

/* Spacing, the case of keywords and the order of includes and excludes make no difference. With may_drop_columns, a new
 * `drop column` counts as leaving more out. */
RulesEdit rules_compare(const RuleSet *earlier, const RuleSet *rules, bool may_drop_columns);

/* Whether the consumer would lack changes of the table, or hold other rows of it, if it went on under `rules` from
 * where `earlier` left it. The table may have had another name then. */
bool rules_change_rows(const RuleSet *earlier, const Table *earlier_table, const RuleSet *rules, const Table *table,
                       const char *database);

/* Whether the table would get another name or other columns at the consumer. */
bool rules_change_layout(const RuleSet *earlier, const RuleSet *rules, const Table *table, const char *database);
/* Whether a `drop column` that `earlier` lacks matches a column of this name, in some table. */
bool rules_newly_drop_column(const RuleSet *earlier, const RuleSet *rules, const char *column);

/* The first include that `earlier` lacks and that has matched no table that `rules` was shown; NULL if none. */
const char *rules_new_unmatched_include(const RuleSet *earlier, const RuleSet *rules);
