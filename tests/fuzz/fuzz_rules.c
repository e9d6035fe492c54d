/* Lines are includes and excludes by turns, or else transformations. What parses is written as SQL, and run. */
#include "common/rules/filter.h"
#include "common/rules/plan.h"
#include "tests/unit/sample_entries.h"

#include <stdlib.h>

#define COLUMNS \
    "s.t i:integer:key n:numeric r:real t:text c:bpchar b:boolean d:date z:timestamptz v:interval a:inet m:money " \
    "e:s.mood"
#define OLD_ROW "1|-1.50|0.1|abc|a |t|0044-03-15 BC|2026-01-05 09:30:00+00|1 mon -02:00:00|::1/64|-$1,000.05|sad"
#define NEW_ROW "2|NaN|NULL|UNCHANGED|é|f|infinity|-infinity|00:00:00.5|10.0.0.1|$0.00|NULL"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_as_sql(const RuleSet *rules, const Table *table)
{
    TablePlan *plan = NULL;
    Buffer sql = {0};
    Error error;
    if (table_plan_new(rules, "app", table, &plan, &error) && table_plan_check_identity(plan, &error)) {
        table_plan_add_condition(plan, &sql);
        for (size_t i = 0; i < plan->target->column_count; i++)
            table_plan_add_column(plan, i, NULL, &sql);
    }
    table_plan_free(plan);
    buffer_free(&sql);
}

static void filter_update(const RuleSet *rules, const Table *table, Arena *arena)
{
    const Transaction transaction = sample_transaction(50);
    const Entry update = sample_change(arena, &transaction, table, OLD_ROW, NEW_ROW);
    Filter *filter = filter_new(rules);
    Passed passed;
    Error error;
    if (filter_pass(filter, &(Entry){.kind = ENTRY_BEGIN, .transaction = &transaction}, &passed, &error) &&
        filter_pass(filter, &update, &passed, &error) && passed.count > 0)
        sample_text(arena, passed.entries[1]);
    filter_free(filter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Table *table;
    if (!table)
        table = sample_table(100, 'f', COLUMNS);
    Arena arena = {0};
    RuleSet *rules = rule_set_new();
    const char *locale = size % 2 ? "C" : "en_US.UTF-8";
    json_t *catalogs = json_pack("{s:{s:i, s:{s:{s:s, s:s}}}}", "app", "encoding", (int)(size / 2 % 10), "collations",
                                 "100", "collate", locale, "ctype", locale);
    rule_set_take_catalogs(rules, catalogs);
    json_decref(catalogs);
    char *rest = arena_copy(&arena, data, size);
    for (size_t number = 0; rest; number++) {
        const char *line = strsep(&rest, "\n");
        Error error;
        if (!rule_set_add(rules, number % 2 ? RULE_EXCLUDE : RULE_INCLUDE, line, "rule", &error) &&
            !rule_set_add(rules, RULE_TRANSFORM, line, "rule", &error) && error.kind != ERROR_CONFIG)
            abort();
    }
    write_as_sql(rules, table);
    filter_update(rules, table, &arena);
    rule_set_free(rules);
    arena_free(&arena);
    return 0;
}
