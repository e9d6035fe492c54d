#include "appliance/rule_review.h"

#include "common/base/log.h"
#include "common/rules/plan.h"
#include "common/rules/settings.h"
#include "dict/history.h"

typedef struct {
    const RuleSet *rules;
    bool checks_plans;
    bool saw_table;
} Review;

static bool review_table(void *context, const char *database, json_t *tree, Error *error)
{
    Review *review = context;
    const Table *table = NULL;
    TablePlan *plan = NULL;
    if (!rule_set_includes_database(review->rules, database) || !json_object_get(tree, "columns"))
        return true;
    if (!table_from_tree(tree, &table, error))
        return false;
    review->saw_table = true;
    rule_set_note_table(review->rules, database, table);
    const bool fits = !review->checks_plans || (table_plan_new(review->rules, database, table, &plan, error) &&
                                                table_plan_check_identity(plan, error));
    table_plan_free(plan);
    table_release(table);
    return fits;
}

static bool run_review(const char *home, Review review, Error *error)
{
    if (!rule_set_has_lines(review.rules))
        return true;
    if (!history_visit_tables(path_format("%s/dictionary", home).text, review_table, &review, error))
        return false;
    if (review.saw_table)
        rule_set_warn_unmatched(review.rules, NULL);
    return true;
}

bool rules_review(const char *home, const RuleSet *rules, Error *error)
{
    return run_review(home, (Review){.rules = rules, .checks_plans = true}, error);
}

void rules_review_sections(const Home *home)
{
    for (size_t i = 0; i < home->config->section_count; i++) {
        RuleSet *rules = NULL;
        Error error;
        if (!rule_set_from_section(&home->config->sections[i], &rules, &error) ||
            !run_review(home->path.text, (Review){.rules = rules}, &error))
            log_warning("could not check the rules: %s", error.message);
        rule_set_free(rules);
    }
}
