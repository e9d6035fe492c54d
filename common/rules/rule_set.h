/* All that one consumer, or capture, has said about what it wants: databases, includes, excludes and transformations.
 * An exclude beats an include; with no include everything is included. Rules always name
 * things as the source does. filter.h applies a set to entries, and plan.h to one table. */
#pragma once

#include "common/io/folder.h"
#include "common/rules/rule.h"

typedef struct RuleSet RuleSet;

typedef enum {
    RULE_INCLUDE,
    RULE_EXCLUDE,
    RULE_TRANSFORM,
} RuleKind;

RuleSet *rule_set_new(void);
void rule_set_free(RuleSet *rules); /* accepts NULL */
/* With none, every database is included. */
void rule_set_add_database(RuleSet *rules, const char *database);
/* place is for messages: "--include". */
MUST_CHECK bool rule_set_add(RuleSet *rules, RuleKind kind, const char *text, const char *place, Error *error);
MUST_CHECK bool rule_set_add_setting(RuleSet *rules, RuleKind kind, const Section *section, const Setting *setting,
                                     Error *error);

/* The set as an array of lines, such as "include = public.*". place is for messages. The caller frees *rules. */
json_t *rule_set_lines(const RuleSet *rules);
MUST_CHECK bool rule_set_from_lines(const json_t *lines, const char *place, RuleSet **rules, Error *error);
/* Those that it names. */
const NameList *rule_set_databases(const RuleSet *rules);

/* A rule or a column's transformation that names one table exactly follows that table through renames, and also covers
 * any table that takes the name. A wildcard goes by the present name. */
Tracked *rule_set_tracked(const RuleSet *rules);
bool rule_set_follows(const RuleSet *rules, const char *database, TableName name);
bool rule_set_follows_any(const RuleSet *rules);

/* For changes that go back to the source: an update that moves a row into or out of a subset stays an update. */
void rule_set_keep_updates(RuleSet *rules);

/* The member "catalogs" of source.json, for the changes that an earlier release queued. It may be NULL. */
void rule_set_take_catalogs(const RuleSet *rules, json_t *catalogs);

/* Whether it has any include, exclude or transformation. */
bool rule_set_has_lines(const RuleSet *rules);
bool rule_set_has_transforms(const RuleSet *rules);
bool rule_set_includes_database(const RuleSet *rules, const char *database);
/* Whether anything in a database of that name could pass. */
bool rule_set_reaches_database(const RuleSet *rules, const char *database);
/* Whether the consumer has this table at all: some row change, truncate or DDL of it can pass. */
bool rule_set_includes_table(const RuleSet *rules, const char *database, const Table *table);
/* A table or view that this materialized view reads and the rules leave out; its name is NULL if there is none. Such a
 * view is included only where an include names it exactly. */
TableName rule_set_excluded_read(const RuleSet *rules, const char *database, const Table *view);
/* Whether that operation on the table can pass, in a transaction with that tag ("" for none). */
bool rule_set_passes(const RuleSet *rules, const char *database, const Table *table, Operation operation,
                     const char *tag);
/* Whether the consumer has something known only by name, such as a view. */
bool rule_set_includes_name(const RuleSet *rules, const char *database, TableName name);
/* A sequence also matches the rules of the table that owns it. owner may be NULL. */
bool rule_set_includes_sequence(const RuleSet *rules, const char *database, TableName name, const Table *owner);

/* Just enough of a table to match patterns with. It borrows the tree and is not counted, so it must not be retained. */
Table table_outline(const json_t *tree, Arena *arena);

/* Behind upstream hops (upstream.h), these are the set for tables as this home's queue has them, and a table of the
 * source under the names that it has there. That may be an outline. Otherwise each is what it was given. */
const RuleSet *rule_set_last_hop(const RuleSet *rules);
Table rule_set_queued_table(const RuleSet *rules, const char *database, const Table *table, Arena *arena);

/* Names after the transformations. Each result borrows from the rules or from the argument. */
const char *rule_set_target_schema(const RuleSet *rules, const char *database, const char *schema);
TableName rule_set_target_name(const RuleSet *rules, const char *database, TableName name);
/* An owned sequence moves to its table's schema. */
TableName rule_set_target_sequence(const RuleSet *rules, const char *database, TableName name, const TableName *owner);
/* The constant that a transformation adds to the source's table under that name; NULL if none. */
const char *rule_set_constant(const RuleSet *rules, const char *database, const Table *table, const char *column);
/* Whether some table of the source could arrive under this table's names. */
bool rule_set_may_yield(const RuleSet *rules, const char *database, const Table *table);

/* To find slips: show the set every table of the source, then ask which lines matched none. Filters, plans and
 * rule_set_includes_table() note their tables by themselves. */
void rule_set_note_table(const RuleSet *rules, const char *database, const Table *table);
/* Logs a warning for each such line, and appends {"message", "hint"} to warnings unless that is NULL. */
void rule_set_warn_unmatched(const RuleSet *rules, json_t *warnings);
/* Adds those that are includes to the list, as rule_set_lines() gives them. */
void rule_set_list_unmatched_includes(const RuleSet *rules, NameList *lines);
/* The same for a set that was shown only the tables that had changes. */
void rule_set_warn_unused(const RuleSet *rules);
