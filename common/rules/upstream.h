/* The rules that a home's queue has already been through: those of [capture], and then of each propagation. Whoever
 * reads the source itself applies them before a consumer's own. They are the member "upstream" of source.json:
 *
 *   [{"rules": ["exclude = public.tmp_*"]},                     [capture]'s
 *    {"home": "8c1f…", "rules": [...], "tracked": [...],        a propagation's, with its home and its tracked.h
 *     "edits": [{"stamp": 1767605400000000, "rules": [...]}]}]  the rules that it had before, oldest first
 *
 * A hop's stamps only grow. A consumer's record has, as "upstream_seen", the last of each hop that it is in line with.
 * Capture notes the edits of its own rules table by table (miner/capture/holes.h), so the first hop has none here. */
#pragma once

#include "common/rules/rule_set.h"

/* Adds a propagation to the copy of source.json that it forwards. */
void upstream_add_hop(json_t *source, const char *home_id, const RuleSet *rules);
/* Where that copy takes the place of `earlier`: notes whether the sender's rules have been edited. */
void upstream_take_hop(const json_t *earlier, json_t *source, const char *home_id);

/* Puts the hops in front of that consumer's rules. plan.h and the questions of rule_set.h then take tables as the
 * source has them, and answer for all hops. A filter and edits.h pass over them. */
MUST_CHECK bool upstream_attach(const char *home, const Config *config, const char *name, RuleSet *rules, Error *error);

/* What the edits of the attached hops that the consumer is not in line with mean for a table of the source. */
typedef struct {
    bool is_changed; /* it has had other rows or columns than it would now */
    bool is_new;     /* it was left out before them */
} UpstreamEffect;

UpstreamEffect upstream_effect_on(const RuleSet *rules, const char *database, const Table *table);
/* Whether they may have changed any. */
bool upstream_is_edited(const RuleSet *rules);

/* The consumer is in line with the hops that are attached to its rules or, if none are, with the present ones. */
MUST_CHECK bool upstream_note_seen(const char *home, const char *name, const RuleSet *rules, Error *error);
/* The same, for one that has no stamps yet. */
MUST_CHECK bool upstream_begin(const char *home, const char *name, const RuleSet *rules, Error *error);
/* Fails, with the remedy, if an edit that it is not in line with may have left a hole in one of its tables. */
MUST_CHECK bool upstream_check_edits(const char *home, const char *name, const json_t *source, const RuleSet *rules,
                                     Error *error);
