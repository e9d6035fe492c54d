/* The rules that an apply's rows came by. They are on the target, so that they go back with it if it is restored. */
#pragma once

#include "apply/feed/binding.h"
#include "apply/postgres/settings.h"
#include "common/pg/connection.h"

static inline Binding apply_binding(const ApplySettings *settings)
{
    return (Binding){settings->home, settings->name, settings->rules};
}

typedef struct {
    RuleSet *current; /* NULL if the target has none: it then takes the next that apply runs with */
    RuleSet *loaded;  /* at the last load. Since then, edits have only left more out */
} TargetRules;

/* Fails if the apply was loaded from another database, or in another mode. Free them after a failure too. */
MUST_CHECK bool target_rules_read(PGconn *target, const ApplySettings *settings, TargetRules *rules, Error *error);
void target_rules_free(TargetRules *rules);
/* Records the section's rules, as those of a load or not. */
MUST_CHECK bool target_rules_write(PGconn *target, const ApplySettings *settings, bool is_load, Error *error);
/* For a worker that starts: goes by the section's rules from now on, or fails if that would leave a table wrong. */
MUST_CHECK bool target_rules_take(PGconn *target, const ApplySettings *settings, Error *error);
