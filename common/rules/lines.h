/* Inside a rule set. For this folder only. */
#pragma once

#include "common/io/folder.h"
#include "common/rules/transform.h"

typedef struct {
    Rule rule;
    const char *text; /* "include = public.*" */
    bool excludes;
    bool matched;
} RuleLine;

typedef struct {
    Transform transform;
    const char *text;
    bool matched;
} TransformLine;

struct RuleSet {
    NameList databases;
    NameList database_lines;
    RuleLine *lines;
    size_t line_count;
    size_t line_capacity;
    bool has_includes;
    bool keeps_updates;
    TransformLine *transforms;
    size_t transform_count;
    size_t transform_capacity;
    Tracked *tracked;  /* like `matched`, it changes as the set is used */
    json_t *catalogs;  /* by database, for queued definitions that have no "catalog" */
    RuleSet *upstream; /* the hop before this one; only for those who read the source (upstream.h) */
    RuleSet *last_hop; /* with `upstream`: a copy without it, which borrows everything */
    RuleSet *earlier;  /* of such a hop: its rules before the last edit, unless the consumer is in line with that */
    int64_t stamp;     /* of its last edit */
    Arena arena;
};

/* The table's "catalog" (docs/definitions.md), or NULL. */
const json_t *rule_set_catalog(const RuleSet *rules, const char *database, const Table *table);
/* What a materialized view reads, as the catalog's "views" has it; NULL for another table, or if it is not known. */
const json_t *rule_set_view_reads(const RuleSet *rules, const char *database, const Table *table);
/* Whether an include of this hop names the table itself, with no wildcard. */
bool rule_set_names_exactly(const RuleSet *rules, const char *database, const Table *table);

/* Of a definition or a reference to one. */
static inline TableName tree_table_name(const json_t *tree)
{
    return (TableName){.schema = tree_text_or_empty(tree, "schema"), .name = tree_text_or_empty(tree, "name")};
}

static inline bool rule_line_is_unmatched_include(const RuleLine *line)
{
    return !line->excludes && !line->matched && line->rule.operations != OPERATION_MESSAGE;
}

/* By its pattern and, if the table has its columns, by those. */
bool transform_finds_its_subject(const Transform *transform, const char *database, const Table *table);
/* The first transformation of that kind for the table and, unless NULL, the column. */
const Transform *rule_set_find_transform(const RuleSet *rules, TransformKind kind, const char *database,
                                         const Table *table, const char *column);
/* The column's name on the target, or NULL if it is dropped. The table may be a partition. */
const char *rule_set_column_name(const RuleSet *rules, const char *database, const Table *table, const char *column);
/* DDL of a schema, or of something in it that is not a table but that tables may need, such as a type. */
bool rule_set_passes_schema_object(const RuleSet *rules, const char *database, TableName name, const char *tag);
bool rule_set_passes_message(const RuleSet *rules, const char *database, const char *prefix, const char *tag);
/* With a NULL tag, in any transaction. */
bool rule_applies(const RuleLine *line, Operation operation, const char *tag);
