/* The [apply NAME] section of placer.conf. */
#pragma once

#include "common/rules/rule_set.h"

enum {
    APPLY_MAX_PARALLELISM = 32
};

typedef enum {
    RESOLVER_OVERWRITE,
    RESOLVER_DISCARD,
    RESOLVER_MAXIMUM,
    RESOLVER_MINIMUM,
    RESOLVER_LATEST,
    RESOLVER_ADDITIVE,
    RESOLVER_CALL,
} Resolver;

typedef struct {
    const char *schema; /* NULL until it has been looked up, if the line gives none */
    const char *name;
} FunctionName;

/* One `handler` or `conflict` line. A handler is always RESOLVER_CALL. */
typedef struct {
    Pattern pattern;
    OperationSet operations;
    Resolver resolver;
    const char **columns; /* as the target names them */
    size_t column_count;
    FunctionName function;
    const char *location; /* for messages */
} Action;

typedef struct {
    Action *items;
    size_t count;
} ActionList;

/* An apply's name in schema placer: the section's name and the home's id, since several homes may
 * feed one target. */
typedef struct {
    char text[100];
} ApplyId;

/* Strings are borrowed from the section. */
typedef struct {
    const char *home;
    const char *name;
    ApplyId id;
    const char *database;
    const char *source; /* connection strings; source may be NULL */
    const char *target;
    const char *trusted_roles;
    const char *source_tag; /* these two are NULL unless set */
    const char *target_tag;
    RuleSet *rules;
    ActionList handlers;
    ActionList conflicts;
    bool history;      /* mode = history */
    bool queue_errors; /* on_error = queue */
    bool keep_order;   /* commit_order = full */
    bool uses_latest;  /* some conflict line does */
    bool notes_writes; /* some conflict line must know which rows the apply wrote last: resolver_picks_row() */
    size_t parallelism;
    size_t batch_size; /* bytes */
    size_t lookahead;  /* bytes */
    int64_t delay_ms;
    int64_t keep_records_ms;
    Arena arena;
} ApplySettings;

/* The size at which a batch is full. */
static inline size_t apply_batch_share(const ApplySettings *settings)
{
    return settings->batch_size / settings->parallelism;
}

extern const SectionSpec APPLY_SECTION;

/* Call apply_settings_free() after a failure too. */
MUST_CHECK bool apply_settings_load(const char *home, const Section *section, ApplySettings *settings, Error *error);
void apply_settings_free(ApplySettings *settings);

/* The first line for this operation on a table that came out of the feed, or NULL. */
const Action *actions_find(const ActionList *actions, const char *database, const Table *table, Operation operation);
/* Whether it keeps one of the two rows, whole. */
static inline bool resolver_picks_row(Resolver resolver)
{
    return resolver != RESOLVER_ADDITIVE && resolver != RESOLVER_CALL;
}

/* "overwrite", "maximum" and so on. */
const char *resolver_name(Resolver resolver);
