/* Rules held against the tables that the home's dictionary has now, to catch slips before any change needs them.
 * Before the first build is loaded, or in a home that gets no logs, there is nothing to hold them against. */
#pragma once

#include "appliance/context.h"
#include "common/rules/rule_set.h"

/* Warns of each line that matches no table. Fails if a condition or a transformation does not fit one that it does. */
MUST_CHECK bool rules_review(const char *home, const RuleSet *rules, Error *error);
/* Only the warnings, for every section that has rules. */
void rules_review_sections(const Home *home);
