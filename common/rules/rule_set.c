#include "common/base/log.h"
#include "common/base/text.h"
#include "common/rules/lines.h"

#include <stdlib.h>

static const char DATABASE_KEY[] = "database = ";
static const char *const KEYS[] = {
    [RULE_INCLUDE] = "include = ", [RULE_EXCLUDE] = "exclude = ", [RULE_TRANSFORM] = "transform = "};

RuleSet *rule_set_new(void)
{
    RuleSet *rules = memory_zeroed(1, sizeof *rules);
    rules->tracked = arena_zeroed(&rules->arena, 1, sizeof *rules->tracked);
    rules->catalogs = json_object();
    return rules;
}

void rule_set_free(RuleSet *rules)
{
    for (RuleSet *earlier; rules; rules = earlier) {
        earlier = rules->earlier;
        name_list_free(&rules->databases);
        name_list_free(&rules->database_lines);
        tracked_free(rules->tracked);
        rule_set_free(rules->upstream);
        json_decref(rules->catalogs);
        free(rules->lines);
        free(rules->transforms);
        arena_free(&rules->arena);
        free(rules);
    }
}

void rule_set_add_database(RuleSet *rules, const char *database)
{
    name_list_add(&rules->databases, database);
    name_list_add(&rules->database_lines, arena_format(&rules->arena, "%s%s", DATABASE_KEY, database));
}

static bool add_transform(RuleSet *rules, Scanner *scanner, const char *text, Error *error)
{
    TransformLine line = {.text = text};
    if (!transform_parse(scanner, &line.transform, error))
        return false;
    /* A table that followed a rename would meet the one that takes its name. */
    if (line.transform.kind != TRANSFORM_RENAME_SCHEMA && line.transform.kind != TRANSFORM_RENAME_TABLE)
        pattern_follow(&line.transform.pattern, rules->tracked);
    rules->transforms =
        memory_grow(rules->transforms, &rules->transform_capacity, rules->transform_count + 1, sizeof line);
    rules->transforms[rules->transform_count++] = line;
    return true;
}

static bool add_line(RuleSet *rules, RuleKind kind, Scanner scanner, Error *error)
{
    const char *text = arena_format(&rules->arena, "%s%s", KEYS[kind], scanner.text);
    if (kind == RULE_TRANSFORM)
        return add_transform(rules, &scanner, text, error);
    RuleLine line = {.text = text, .excludes = kind == RULE_EXCLUDE};
    if (!rule_parse(&scanner, &line.rule, error))
        return false;
    pattern_follow(&line.rule.pattern, rules->tracked);
    rules->lines = memory_grow(rules->lines, &rules->line_capacity, rules->line_count + 1, sizeof line);
    rules->lines[rules->line_count++] = line;
    rules->has_includes = rules->has_includes || !line.excludes;
    return true;
}

bool rule_set_add(RuleSet *rules, RuleKind kind, const char *text, const char *place, Error *error)
{
    return add_line(rules, kind, scanner_over(text, place, &rules->arena), error);
}

bool rule_set_add_setting(RuleSet *rules, RuleKind kind, const Section *section, const Setting *setting, Error *error)
{
    return add_line(rules, kind, scanner_over_setting(section, setting, &rules->arena), error);
}

json_t *rule_set_lines(const RuleSet *rules)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < rules->database_lines.count; i++)
        json_array_append_new(lines, tree_string(rules->database_lines.names[i]));
    for (size_t i = 0; i < rules->line_count; i++)
        json_array_append_new(lines, tree_string(rules->lines[i].text));
    for (size_t i = 0; i < rules->transform_count; i++)
        json_array_append_new(lines, tree_string(rules->transforms[i].text));
    return lines;
}

static bool add_stored_line(RuleSet *rules, const char *line, const char *place, Error *error)
{
    for (size_t kind = 0; kind < LENGTH_OF(KEYS); kind++)
        if (text_starts_with(line, KEYS[kind]))
            return rule_set_add(rules, (RuleKind)kind, line + strlen(KEYS[kind]), place, error);
    if (!text_starts_with(line, DATABASE_KEY))
        return error_set(error, ERROR_CORRUPT, NULL, "%s: \"%s\" is no rule", place, line);
    rule_set_add_database(rules, line + strlen(DATABASE_KEY));
    return true;
}

bool rule_set_from_lines(const json_t *lines, const char *place, RuleSet **rules, Error *error)
{
    *rules = rule_set_new();
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        valid = add_stored_line(*rules, line ? line : "", place, error);
    }
    return valid;
}

const NameList *rule_set_databases(const RuleSet *rules)
{
    return &rules->databases;
}

Tracked *rule_set_tracked(const RuleSet *rules)
{
    return rules->tracked;
}

static const Pattern *pattern_at(const RuleSet *rules, size_t index)
{
    if (index < rules->line_count)
        return &rules->lines[index].rule.pattern;
    index -= rules->line_count;
    return index < rules->transform_count ? &rules->transforms[index].transform.pattern : NULL;
}

bool rule_set_follows(const RuleSet *rules, const char *database, TableName name)
{
    size_t index = 0;
    while (pattern_at(rules, index) && !pattern_follows(pattern_at(rules, index), database, name))
        index++;
    return pattern_at(rules, index) != NULL;
}

bool rule_set_follows_any(const RuleSet *rules)
{
    size_t index = 0;
    while (pattern_at(rules, index) && !pattern_at(rules, index)->followed)
        index++;
    return pattern_at(rules, index) != NULL;
}

void rule_set_keep_updates(RuleSet *rules)
{
    rules->keeps_updates = true;
}

void rule_set_take_catalogs(const RuleSet *rules, json_t *catalogs)
{
    json_object_update(rules->catalogs, catalogs);
}

bool rule_set_has_lines(const RuleSet *rules)
{
    return rules->line_count > 0 || rules->transform_count > 0;
}

bool rule_set_includes_database(const RuleSet *rules, const char *database)
{
    return !database || rules->databases.count == 0 || name_list_has(&rules->databases, database);
}

bool rule_set_reaches_database(const RuleSet *rules, const char *database)
{
    bool included = !rules->has_includes;
    for (size_t i = 0; i < rules->line_count; i++) {
        const Rule *rule = &rules->lines[i].rule;
        if (!pattern_matches_database(&rule->pattern, database))
            continue;
        if (!rules->lines[i].excludes)
            included = true;
        else if (!rule->names_operations && !rule->tag && !rule->condition && text_equal(rule->pattern.schema, "*") &&
                 text_equal(rule->pattern.table, "*"))
            return false;
    }
    return included && rule_set_includes_database(rules, database);
}

/* With no particular transaction in mind, a tagged include counts and a tagged exclude does not. */
bool rule_applies(const RuleLine *line, Operation operation, const char *tag)
{
    if (!(line->rule.operations & operation))
        return false;
    if (!line->rule.tag)
        return true;
    return tag ? *tag && glob_matches_name(line->rule.tag, tag) : !line->excludes;
}

typedef struct {
    const char *database;
    const Table *table;
    const Table *owner; /* of a sequence; else NULL */
    const char *tag;
} Subject;

typedef bool LineTest(const RuleLine *line, const Subject *subject);

/* Conditions are about rows, so here an exclude that has one rules nothing out. */
static bool decide_in_hop(const RuleSet *rules, const Subject *subject, Operation operation, LineTest *matches)
{
    if (!rule_set_includes_database(rules, subject->database))
        return false;
    bool included = !rules->has_includes;
    for (size_t i = 0; i < rules->line_count; i++) {
        const RuleLine *line = &rules->lines[i];
        if (!rule_applies(line, operation, subject->tag) || !matches(line, subject))
            continue;
        if (line->excludes && !line->rule.condition)
            return false;
        included = included || !line->excludes;
    }
    return included;
}

static bool matches_table(const RuleLine *line, const Subject *subject)
{
    return pattern_matches(&line->rule.pattern, subject->database, subject->table) ||
           (subject->owner && pattern_matches(&line->rule.pattern, subject->database, subject->owner));
}

const json_t *rule_set_view_reads(const RuleSet *rules, const char *database, const Table *table)
{
    if (table->kind != 'm' && !text_equal(tree_text(table->outline, "kind"), "m"))
        return NULL;
    const json_t *reads = json_object_get(table_tree(table), "reads");
    return reads ? reads
                 : json_object_get(json_object_get(rule_set_catalog(rules, database, table), "views"),
                                   oid_key_text(table->oid).text);
}

bool rule_set_names_exactly(const RuleSet *rules, const char *database, const Table *table)
{
    for (const RuleLine *line = rules->lines; line && line < rules->lines + rules->line_count; line++) {
        if (!line->excludes && line->rule.pattern.followed && pattern_matches(&line->rule.pattern, database, table))
            return true;
    }
    return false;
}

static bool hop_includes(const RuleSet *rules, const char *database, const json_t *reference)
{
    Arena arena = {0};
    const Table table = table_outline(reference, &arena);
    const Table queued = rule_set_queued_table(rules, database, &table, &arena);
    bool included = false;
    for (OperationSet operation = 1; !included && operation <= (OPERATIONS_DML | OPERATION_DDL); operation <<= 1)
        included = (operation & (OPERATIONS_DML | OPERATION_DDL)) &&
                   decide_in_hop(rules, &(Subject){.database = database, .table = &queued}, (Operation)operation,
                                 matches_table);
    arena_free(&arena);
    return included;
}

/* A view can be had without a partition of what it reads, so derived_check() sees to those. */
static const json_t *excluded_read_in_hop(const RuleSet *rules, const char *database, const Table *view)
{
    const json_t *reads = rules->line_count > 0 ? rule_set_view_reads(rules, database, view) : NULL;
    for (size_t i = 0; i < json_array_size(reads); i++) {
        const json_t *read = json_array_get(reads, i), *table = json_object_get(read, "table");
        if (table && !tree_bool(read, "through_parent") && !hop_includes(rules, database, table))
            return table;
    }
    return NULL;
}

TableName rule_set_excluded_read(const RuleSet *rules, const char *database, const Table *view)
{
    const json_t *table = NULL;
    for (; rules && !table; rules = rules->upstream)
        table = excluded_read_in_hop(rules, database, view);
    return table ? tree_table_name(table) : (TableName){0};
}

/* A materialized view would show the rows of an excluded table. */
static bool is_left_out_with_its_table(const RuleSet *rules, const Subject *subject, const Table *queued)
{
    return excluded_read_in_hop(rules, subject->database, subject->table) &&
           !rule_set_names_exactly(rules, subject->database, queued);
}

static bool decide(const RuleSet *rules, const Subject *subject, Operation operation, LineTest *matches)
{
    if (!rules->upstream)
        return decide_in_hop(rules, subject, operation, matches) &&
               !is_left_out_with_its_table(rules, subject, subject->table);
    Arena arena = {0};
    const Table table = rule_set_queued_table(rules, subject->database, subject->table, &arena);
    const Table owner =
        subject->owner ? rule_set_queued_table(rules, subject->database, subject->owner, &arena) : table;
    const Subject queued = {subject->database, &table, subject->owner ? &owner : NULL, subject->tag};
    const bool passes = decide(rules->upstream, subject, operation, matches) &&
                        decide_in_hop(rules, &queued, operation, matches) &&
                        !is_left_out_with_its_table(rules, subject, &table);
    arena_free(&arena);
    return passes;
}

static bool decide_any(const RuleSet *rules, const Subject *subject, OperationSet operations)
{
    for (OperationSet operation = 1; operation <= operations; operation <<= 1)
        if ((operations & operation) && decide(rules, subject, (Operation)operation, matches_table))
            return true;
    return false;
}

bool rule_set_passes(const RuleSet *rules, const char *database, const Table *table, Operation operation,
                     const char *tag)
{
    return decide(rules, &(Subject){.database = database, .table = table, .tag = tag}, operation, matches_table);
}

bool rule_set_includes_table(const RuleSet *rules, const char *database, const Table *table)
{
    rule_set_note_table(rules, database, table);
    return decide_any(rules, &(Subject){.database = database, .table = table}, OPERATIONS_DML | OPERATION_DDL);
}

bool rule_set_includes_name(const RuleSet *rules, const char *database, TableName name)
{
    return rule_set_includes_table(rules, database, &(Table){.schema = name.schema, .name = name.name});
}

bool rule_set_includes_sequence(const RuleSet *rules, const char *database, TableName name, const Table *owner)
{
    const Table sequence = {.schema = name.schema, .name = name.name};
    rule_set_note_table(rules, database, &sequence);
    return decide_any(rules, &(Subject){.database = database, .table = &sequence, .owner = owner},
                      OPERATIONS_DML | OPERATION_DDL);
}

/* Any included table of the database may need it, whatever its schema; only an exclude can name it. */
static bool matches_schema_object(const RuleLine *line, const Subject *subject)
{
    return line->excludes ? matches_table(line, subject)
                          : pattern_matches_database(&line->rule.pattern, subject->database);
}

bool rule_set_passes_schema_object(const RuleSet *rules, const char *database, TableName name, const char *tag)
{
    const Table object = {.schema = name.schema, .name = name.name};
    return decide(rules, &(Subject){.database = database, .table = &object, .tag = tag}, OPERATION_DDL,
                  matches_schema_object);
}

/* A rule about some tables says nothing of messages, unless it names them. */
static bool matches_message(const RuleLine *line, const Subject *subject)
{
    const Pattern *pattern = &line->rule.pattern;
    return (line->rule.names_operations || strcmp(pattern->schema, "*") == 0) &&
           pattern_matches_message(pattern, subject->database, subject->table->name);
}

bool rule_set_passes_message(const RuleSet *rules, const char *database, const char *prefix, const char *tag)
{
    const Table message = {.schema = "", .name = prefix};
    return decide(rules, &(Subject){.database = database, .table = &message, .tag = tag}, OPERATION_MESSAGE,
                  matches_message);
}

bool transform_finds_its_subject(const Transform *transform, const char *database, const Table *table)
{
    if (!pattern_matches(&transform->pattern, database, table))
        return false;
    if (!transform_names_columns(transform))
        return true;
    for (size_t i = 0; i < table->column_count; i++)
        if (glob_matches_name(transform->column, table->columns[i].name))
            return true;
    return table->column_count == 0;
}

static void note_queued_table(const RuleSet *rules, const char *database, const Table *table)
{
    for (RuleLine *line = rules->lines; line && line < rules->lines + rules->line_count; line++)
        line->matched = line->matched || pattern_matches(&line->rule.pattern, database, table);
    for (TransformLine *line = rules->transforms; line && line < rules->transforms + rules->transform_count; line++)
        line->matched = line->matched || transform_finds_its_subject(&line->transform, database, table);
}

void rule_set_note_table(const RuleSet *rules, const char *database, const Table *table)
{
    const Subject subject = {.database = database, .table = table};
    if (!rule_set_includes_database(rules, database) ||
        (rules->upstream && !decide_any(rules->upstream, &subject, OPERATIONS_DML | OPERATION_DDL)))
        return;
    Arena arena = {0};
    const Table queued = rule_set_queued_table(rules, database, table, &arena);
    note_queued_table(rules, database, &queued);
    arena_free(&arena);
}

static void warn_unmatched(const char *location, const Pattern *pattern, const char *what, json_t *warnings)
{
    Error warning;
    error_set(&warning, ERROR_CONFIG, "Check the spelling. A name with capitals needs double quotes.",
              "%s: \"%s\" matches no %s", location, pattern->text, what);
    log_warning("%s", warning.message);
    if (warnings)
        json_array_append_new(warnings,
                              json_pack("{s:o, s:s}", "message", tree_string(warning.message), "hint", warning.hint));
}

static void warn_of_lines(const RuleSet *rules, const char *table, const char *column, json_t *warnings)
{
    for (size_t i = 0; i < rules->line_count; i++) {
        const Rule *rule = &rules->lines[i].rule;
        if (!rules->lines[i].matched && rule->operations != OPERATION_MESSAGE)
            warn_unmatched(rule->location, &rule->pattern, table, warnings);
    }
    for (size_t i = 0; i < rules->transform_count; i++) {
        const Transform *transform = &rules->transforms[i].transform;
        if (!rules->transforms[i].matched)
            warn_unmatched(transform->location, &transform->pattern,
                           transform_names_columns(transform) ? column : table, warnings);
    }
}

void rule_set_warn_unmatched(const RuleSet *rules, json_t *warnings)
{
    warn_of_lines(rules, "table", "column", warnings);
}

void rule_set_warn_unused(const RuleSet *rules)
{
    warn_of_lines(rules, "table whose rows changed", "column of a table whose rows changed", NULL);
}

void rule_set_list_unmatched_includes(const RuleSet *rules, NameList *lines)
{
    for (size_t i = 0; i < rules->line_count; i++)
        if (rule_line_is_unmatched_include(&rules->lines[i]))
            name_list_add(lines, rules->lines[i].text);
}
