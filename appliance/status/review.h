/* One consumer under review for omissions (omissions.h). For this folder only. */
#pragma once

#include "appliance/status/stages.h"
#include "apply/feed/holes.h"

typedef struct {
    const char *home;
    json_t *source;  /* common/home/source.h */
    bool is_relayed; /* the home is fed by propagation */
    RuleSet *capture_rules;
} ReviewedHome;

typedef struct {
    const Stage *stage;
    Consumer record;
    RuleSet *rules;
    bool is_replica; /* an apply that keeps a copy of each table */
    bool has_source; /* which its loads read */
} Review;

/* key is NULL for one that cannot be accepted. */
void omission_add(json_t *members, const char *kind, const char *key, const Error *omission);
/* The same, unless it has been accepted. */
void review_add(const Review *review, const char *kind, const char *key, const Error *omission);

/* databases.c */
void review_databases(const ReviewedHome *home, const Review *review);
/* Notices of those that the source has renamed. */
void review_renames(const ReviewedHome *home, json_t *capture);
/* tables.c */
void review_holes(const ReviewedHome *home, const Review *review);
void review_stale_tables(const Review *review);
/* includes.c: for all consumers and capture in one reading of the dictionary. */
MUST_CHECK bool review_includes(const ReviewedHome *home, json_t *capture, const Review *reviews, size_t count,
                                Error *error);
