/* The includes and excludes that match one table, and the rows that they let through. For this folder only. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/lines.h"

typedef enum {
    VERDICT_NONE,
    VERDICT_SOME, /* conditions decide */
    VERDICT_ALL,
} Verdict;

typedef struct {
    const RuleLine *line;
    const Condition *condition; /* once bound */
} SubsetLine;

struct Subset {
    const RuleSet *rules; /* the last hop of those that it was made from */
    const char *database;
    const Table *table;
    bool included;
    bool everything; /* there is no include, so only excludes count */
    bool keeps_updates;
    SubsetLine *lines;
    size_t line_count;
    bool *used; /* the columns that conditions read; NULL until bound */
};

/* It lives in the arena, and borrows the table, which is as this home's queue has it. */
Subset *subset_new(const RuleSet *rules, const char *database, const Table *table, Arena *arena);
/* Fits the conditions to the table's columns, once. */
MUST_CHECK bool subset_bind(Subset *subset, Arena *arena, Error *error);

/* Whether DDL that makes `after` of the definition `before` changes which rows a condition is true of. */
bool subset_changes_meaning(const RuleSet *rules, const char *database, const json_t *before, const json_t *after);

/* tag is as for rule_applies(). */
Verdict subset_verdict(const Subset *subset, Operation operation, const char *tag);
/* A load holds the rows that this operation would let through; 0 if no row change passes. */
Operation subset_load_operation(const Subset *subset);
/* The first rule with a condition on any of these operations, or NULL. */
const Rule *subset_conditional_rule(const Subset *subset, OperationSet operations);

/* These need it bound. */
MUST_CHECK bool subset_holds(const Subset *subset, Operation operation, const char *tag, const Value *row, bool *holds,
                             Error *error);
/* columns has the SQL of each of the table's. */
void subset_add_sql(const Subset *subset, Operation operation, const char *const *columns, Buffer *sql);
