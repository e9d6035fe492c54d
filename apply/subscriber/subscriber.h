/* A named reader of a home's queue. It is a consumer's record (common/home/consumer.h) whose "extra" holds its rules:
 *
 *   {"database": ["app"], "include": ["public.*"], "exclude": [], "transform": [], "max_hold": 0} */
#pragma once

#include "common/home/consumer.h"
#include "common/rules/rule_set.h"

#define SUBSCRIBER_KIND "subscriber"

/* after is its first position; NULL for the end of the queue. Returns that position in *start. */
MUST_CHECK bool subscriber_create(const char *home, const char *name, json_t *settings, const Scn *after, Scn *start,
                                  Error *error);
MUST_CHECK bool subscriber_list(const char *home, NameList *names, Error *error);
/* Fails if there is no such subscriber. Release it with consumer_free(), after a failure too. */
MUST_CHECK bool subscriber_load(const char *home, const char *name, Consumer *subscriber, Error *error);
/* The same, and fails if it cannot go on from its position: it is lost, or a failover stranded it. */
MUST_CHECK bool subscriber_load_readable(const char *home, const char *name, Consumer *subscriber, Error *error);
/* The caller frees *rules, after a failure too. */
MUST_CHECK bool subscriber_rules(const json_t *settings, RuleSet **rules, Error *error);

/* Moves the position durably, and never back. */
MUST_CHECK bool subscriber_advance(const char *home, const char *name, const Position *position, Error *error);
/* The same, to the last commit at or before an SCN from outside. One that capture has not reached is refused. */
MUST_CHECK bool subscriber_acknowledge(const char *home, const char *name, Scn scn, Error *error);

/* Adds its rules, "state", "scn", "waiting_since", "lag_seconds" and "held_bytes" to an object. */
MUST_CHECK bool subscriber_describe(const char *home, const char *name, json_t *description, Error *error);
