#include "common/rules/edits.h"

#include "common/base/text.h"
#include "common/rules/subset.h"

#include <ctype.h>

/* Outside quotes, spaces are passed over and letters are read in lower case. */
static char next_character(const char **text, char *quote)
{
    while (!*quote && isspace((unsigned char)**text))
        (*text)++;
    const char character = **text;
    *text += character != '\0';
    if (character == '\'' || character == '"')
        *quote = (char)(*quote == character ? 0 : *quote ? *quote : character);
    return (char)(*quote ? character : tolower((unsigned char)character));
}

static bool read_alike(const char *left, const char *right)
{
    if (!left || !right)
        return left == right;
    char left_quote = 0, right_quote = 0;
    for (char character = 1; character;) {
        character = next_character(&left, &left_quote);
        if (character != next_character(&right, &right_quote))
            return false;
    }
    return true;
}

static bool lines_alike(const RuleLine *left, const RuleLine *right)
{
    const Rule *one = &left->rule, *other = &right->rule;
    return left->excludes == right->excludes && text_equal(one->pattern.table, other->pattern.table) &&
           text_equal(one->pattern.schema, other->pattern.schema) &&
           text_equal(one->pattern.database, other->pattern.database) && one->operations == other->operations &&
           text_equal(one->tag, other->tag) && read_alike(one->condition_text, other->condition_text);
}

static bool has_line(const RuleSet *rules, const RuleLine *line)
{
    for (size_t at = 0; at < rules->line_count; at++) {
        if (lines_alike(&rules->lines[at], line))
            return true;
    }
    return false;
}

static void note(RulesEdit *edit, bool only_narrows, const char *line, bool is_added)
{
    edit->differs = true;
    if (!only_narrows && !edit->line)
        *edit = (RulesEdit){.differs = true, .line = line, .is_added = is_added};
}

static void compare_databases(const RuleSet *earlier, const RuleSet *rules, RulesEdit *edit)
{
    for (size_t at = 0; at < rules->databases.count; at++) {
        if (!name_list_has(&earlier->databases, rules->databases.names[at]))
            note(edit, earlier->databases.count == 0, rules->database_lines.names[at], true);
    }
    for (size_t at = 0; at < earlier->databases.count; at++) {
        if (!name_list_has(&rules->databases, earlier->databases.names[at]))
            note(edit, rules->databases.count > 0, earlier->database_lines.names[at], false);
    }
}

/* Two exact names may still be a partition and its parent, which cannot be known here. */
static bool leaves_whole_tables(const RuleSet *rules, const RuleLine *removed)
{
    bool has_subsets = false;
    for (size_t at = 0; at < rules->line_count; at++)
        has_subsets |= !rules->lines[at].excludes && rules->lines[at].rule.condition;
    return !removed->excludes && rules->has_includes && !has_subsets;
}

static void compare_lines(const RuleSet *earlier, const RuleSet *rules, RulesEdit *edit)
{
    for (size_t at = 0; at < rules->line_count; at++) {
        const RuleLine *line = &rules->lines[at];
        if (!has_line(earlier, line))
            note(edit, line->excludes && !line->rule.condition, line->text, true);
    }
    for (size_t at = 0; at < earlier->line_count; at++) {
        const RuleLine *line = &earlier->lines[at];
        if (!has_line(rules, line))
            note(edit, leaves_whole_tables(rules, line), line->text, false);
    }
}

/* From `at` on. A `keep column` only lifts a refusal, so it changes nothing that a consumer holds. */
static size_t next_shaping(const RuleSet *rules, size_t at)
{
    while (at < rules->transform_count && rules->transforms[at].transform.kind == TRANSFORM_KEEP_COLUMN)
        at++;
    return at;
}

/* Their order counts, since the first that matches decides. */
static void compare_transforms(const RuleSet *earlier, const RuleSet *rules, bool may_drop_columns, RulesEdit *edit)
{
    size_t kept = next_shaping(earlier, 0);
    for (size_t at = next_shaping(rules, 0); at < rules->transform_count; at = next_shaping(rules, at + 1)) {
        const TransformLine *line = &rules->transforms[at];
        if (kept < earlier->transform_count && read_alike(earlier->transforms[kept].text, line->text))
            kept = next_shaping(earlier, kept + 1);
        else
            note(edit, may_drop_columns && line->transform.kind == TRANSFORM_DROP_COLUMN, line->text, true);
    }
    if (kept < earlier->transform_count)
        note(edit, false, earlier->transforms[kept].text, false);
}

RulesEdit rules_compare(const RuleSet *earlier, const RuleSet *rules, bool may_drop_columns)
{
    RulesEdit edit = {0};
    compare_databases(earlier, rules, &edit);
    compare_lines(earlier, rules, &edit);
    compare_transforms(earlier, rules, may_drop_columns, &edit);
    return edit;
}

typedef struct {
    const Subset *subset;
    Operation operation;
    const char *tag;
} Choice;

static bool has_condition(Choice choice, const RuleLine *wanted)
{
    for (size_t at = 0; at < choice.subset->line_count; at++) {
        const RuleLine *line = choice.subset->lines[at].line;
        if (rule_applies(line, choice.operation, choice.tag) && line->excludes == wanted->excludes &&
            read_alike(line->rule.condition_text, wanted->rule.condition_text))
            return true;
    }
    return false;
}

static bool takes_all_included(Choice choice)
{
    return choice.subset->everything || has_condition(choice, &(RuleLine){.excludes = false});
}

static bool has_conditions_of(Choice choice, Choice other)
{
    for (size_t at = 0; at < other.subset->line_count; at++) {
        const RuleLine *line = other.subset->lines[at].line;
        const bool decides = line->excludes ? line->rule.condition != NULL : !takes_all_included(other);
        if (decides && rule_applies(line, other.operation, other.tag) && !has_condition(choice, line))
            return false;
    }
    return true;
}

static bool picks_other_rows(const Subset *earlier, const Subset *subset, Operation operation, const char *tag)
{
    const Choice then = {earlier, operation, tag}, now = {subset, operation, tag};
    const Verdict verdict = subset_verdict(subset, operation, tag);
    return verdict != VERDICT_NONE && (verdict != subset_verdict(earlier, operation, tag) ||
                                       !has_conditions_of(then, now) || !has_conditions_of(now, then));
}

/* A line's own pattern for tags stands for the tags that it matches. */
static bool differs_under_tags(const Subset *earlier, const Subset *subset, Operation operation, const Subset *tagged)
{
    for (size_t at = 0; at < tagged->line_count; at++) {
        const char *tag = tagged->lines[at].line->rule.tag;
        if (tag && picks_other_rows(earlier, subset, operation, tag))
            return true;
    }
    return false;
}

bool rules_change_rows(const RuleSet *earlier, const Table *earlier_table, const RuleSet *rules, const Table *table,
                       const char *database)
{
    Arena arena = {0};
    const Subset *then = subset_new(earlier, database, earlier_table, &arena);
    const Subset *now = subset_new(rules, database, table, &arena);
    bool changes = false;
    for (OperationSet operation = OPERATION_INSERT; !changes && (operation & OPERATIONS_DML); operation <<= 1)
        changes = picks_other_rows(then, now, (Operation)operation, "") ||
                  differs_under_tags(then, now, (Operation)operation, then) ||
                  differs_under_tags(then, now, (Operation)operation, now);
    arena_free(&arena);
    return changes;
}

/* From *at on. NULL past the last. */
static const char *next_transform_of(const RuleSet *rules, const Table *table, const char *database, size_t *at)
{
    while ((*at = next_shaping(rules, *at)) < rules->transform_count) {
        const TransformLine *line = &rules->transforms[(*at)++];
        if (transform_finds_its_subject(&line->transform, database, table))
            return line->text;
    }
    return NULL;
}

bool rules_change_layout(const RuleSet *earlier, const RuleSet *rules, const Table *table, const char *database)
{
    size_t earlier_at = 0, at = 0;
    for (const char *line = ""; line;) {
        line = next_transform_of(rules, table, database, &at);
        if (!read_alike(line, next_transform_of(earlier, table, database, &earlier_at)))
            return true;
    }
    return false;
}

bool rules_newly_drop_column(const RuleSet *earlier, const RuleSet *rules, const char *column)
{
    for (size_t at = 0; at < rules->transform_count; at++) {
        const TransformLine *line = &rules->transforms[at];
        bool is_new =
            line->transform.kind == TRANSFORM_DROP_COLUMN && glob_matches_name(line->transform.column, column);
        for (size_t earlier_at = 0; is_new && earlier_at < earlier->transform_count; earlier_at++)
            is_new = !read_alike(earlier->transforms[earlier_at].text, line->text);
        if (is_new)
            return true;
    }
    return false;
}

const char *rules_new_unmatched_include(const RuleSet *earlier, const RuleSet *rules)
{
    for (size_t at = 0; at < rules->line_count; at++) {
        const RuleLine *line = &rules->lines[at];
        if (rule_line_is_unmatched_include(line) && !has_line(earlier, line))
            return line->text;
    }
    return NULL;
}
