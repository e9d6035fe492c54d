/* DDL and SEQUENCE entries under a rule set. For this folder only. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/lines.h"

/* *detail is a new reference, or NULL if nothing passes. */
MUST_CHECK bool ddl_pass(const RuleSet *rules, const Entry *entry, json_t **detail, Error *error);
json_t *sequence_pass(const RuleSet *rules, const Entry *entry);
/* Fails if the source renames a dropped column out of its transformation's reach. */
MUST_CHECK bool ddl_check_dropped_columns(const RuleSet *rules, const Entry *entry, Error *error);
