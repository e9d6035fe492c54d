/* What a consumer is bound to, beside its position. It is the member "binding" of its record's "extra":
 *
 *   {"rules": ["database = app", "include = public.*"],   those that it goes by; an apply has them on its target
 *    "databases": ["app"],                                those of its databases that were seen to be captured
 *    "tracked": [...],                                    common/rules/tracked.h
 *    "loaded_scn": "0/3000100", "loaded_time": "...",     of its last whole load
 *    "unmatched": ["include = public.itme"],              at its last load
 *    "stop": {"scn": "0/4000100", "message", "hint"},     the last gap that stopped it
 *    "accepted_scn": null,                                the last gap that was accepted
 *    "revision": 3}                                       counts its loads and acceptances
 *
 * A consumer that has none takes the rules that it next runs with. */
#pragma once

#include "common/home/consumer.h"
#include "common/rules/filter.h"

typedef struct {
    const char *home;
    const char *name;
    const RuleSet *rules; /* as they are configured now */
} Binding;

/* Tells the rules of the tables that the consumer tracks. */
MUST_CHECK bool binding_recall(const Binding *binding, Error *error);
/* Stores what the rules have learnt since, if anything. */
MUST_CHECK bool binding_save_tracked(const Binding *binding, Error *error);

/* Learns from the DDL that the consumer's position is to jump over, up to that commit. */
MUST_CHECK bool binding_catch_up(const Binding *binding, Scn through, Error *error);

/* Fails if the rules name a database that is not captured, and never was. Before the first build, *settled is false. */
MUST_CHECK bool binding_check_databases(const Binding *binding, bool *settled, Error *error);

/* The rules that the record has, which the caller frees; NULL if none. They track what the present ones do. */
MUST_CHECK bool binding_earlier_rules(const Binding *binding, RuleSet **earlier, Error *error);
/* The same, from lines that were kept elsewhere. */
MUST_CHECK bool binding_rules_from(const Binding *binding, const json_t *lines, RuleSet **earlier, Error *error);
/* Fails, with the remedy, unless the present rules only leave more out. earlier may be NULL. */
MUST_CHECK bool binding_check_edit(const Binding *binding, const RuleSet *earlier, bool may_drop_columns, Error *error);
/* For a consumer whose rules are in its record: checks the edit, and goes by the present rules from now on. */
MUST_CHECK bool binding_take_rules(const Binding *binding, Error *error);

/* A load has brought the consumer into line with the present rules. first_scn is 0 unless it began the consumer anew.
 */
MUST_CHECK bool binding_note_load(const Binding *binding, Scn first_scn, Error *error);

/* Fails with the gap and its remedy, unless that was accepted. */
MUST_CHECK bool binding_check_gap(const Binding *binding, const Gap *gap, Error *error);
/* The same for another reason to stop before the transaction that committed at scn. */
MUST_CHECK bool binding_check_stop(const Binding *binding, Scn scn, const Error *reason, Error *error);
MUST_CHECK bool binding_is_accepted(const Binding *binding, Scn scn, bool *is_accepted, Error *error);
/* Adds a line for each thing that binding_accept() would take as it is. earlier may be NULL. */
MUST_CHECK bool binding_list_unaccepted(const Binding *binding, const RuleSet *earlier, NameList *lines, Error *error);
/* Takes the present rules, their databases, that gap and every stale table as they are. */
MUST_CHECK bool binding_accept(const Binding *binding, Error *error);

/* Whether a gap has stopped the consumer, and has been neither loaded nor accepted since. If so, fills in *stop. */
bool binding_read_stop(const Consumer *consumer, Error *stop);
/* Of its last whole load; 0 if it had none. */
void binding_read_load(const Consumer *consumer, Scn *scn, Timestamp *time);
/* When it changes, a worker must go by placer.conf as it is now. */
int64_t binding_read_revision(const Consumer *consumer);
/* Adds the tables of a record to the list. */
void binding_read_tracked(const Consumer *consumer, Tracked *tracked);
/* Whether that include matched no table at its last load. */
bool binding_was_unmatched(const Consumer *consumer, const char *line);

/* Unlike rule_set_includes_table(), it does not count the table as a match for an include: it may be gone by now. */
bool binding_wants_rows(const RuleSet *rules, const char *database, const Table *table);
