#include "common/base/text.h"
#include "common/rules/filter.h"
#include "common/rules/plan.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_entries.h"

#include <stdlib.h>

#define ORDERS "sales.orders id:integer:key region:text total:numeric"

static Arena arena;
static json_t *catalogs;

/* Lines are "+RULE" to include, "-RULE" to exclude and "=TRANSFORMATION". */
static bool parse_rules(const char *lines, RuleSet *rules, Error *error)
{
    char *rest = arena_string(&arena, lines);
    while (rest && *rest) {
        const char *line = strsep(&rest, "\n");
        const RuleKind kinds[] = {['+'] = RULE_INCLUDE, ['-'] = RULE_EXCLUDE, ['='] = RULE_TRANSFORM};
        if (!rule_set_add(rules, kinds[(int)line[0]], line + 1, "rule", error))
            return false;
    }
    return true;
}

/* What the entry becomes: its text, "" if nothing, or the error's message. */
static const char *pass(const char *lines, const Entry *entry)
{
    RuleSet *rules = rule_set_new();
    Filter *filter = filter_new(rules);
    Passed passed = {0};
    Error error;
    const char *result = "";
    rule_set_take_catalogs(rules, catalogs);
    if (!parse_rules(lines, rules, &error) ||
        !filter_pass(filter, &(Entry){.kind = ENTRY_BEGIN, .transaction = entry->transaction}, &passed, &error) ||
        !filter_pass(filter, entry, &passed, &error))
        result = arena_format(&arena, "%s. %s", error.message, error.hint);
    else if (passed.count > 0)
        result = sample_text(&arena, passed.entries[1]);
    filter_free(filter);
    rule_set_free(rules);
    return result;
}

static const char *pass_change(const char *lines, char identity, const char *definition, const char *old_row,
                               const char *new_row)
{
    const Transaction transaction = sample_transaction(50);
    const Table *table = sample_table(100, identity, definition);
    const Entry entry = sample_change(&arena, &transaction, table, old_row, new_row);
    const char *result = pass(lines, &entry);
    table_release(table);
    return result;
}

static const char *pass_order(const char *lines, const char *old_row, const char *new_row)
{
    return pass_change(lines, 'f', ORDERS, old_row, new_row);
}

TEST(patterns_and_operations_select)
{
    static const struct {
        const char *rules;
        const char *table;
        bool passes;
    } CASES[] = {
        {"", "public.t", true},
        {"", "placer.position", true},
        {"+*.*", "placer.position", true},
        {"+PUBLIC.T", "public.t", true},
        {"+public.t", "public.T", false},
        {"+public.\"T\"", "public.T", true},
        {"+public.\"a*\"", "public.ab", false},
        {"+public.\"a.\"\"\"*", "public.a.\"b", true},
        {"+public.caf?", "public.café", true},
        {"+app.public.*", "public.t", true},
        {"+other.*.*", "public.t", false},
        {"+public.*\n-public.audit_*", "public.audit_log", false},
        {"-public.audit_*\n+public.audit_log", "public.audit_log", false},
        {"+public.t on update, delete", "public.t", false},
        {"+public.t on dml", "public.t", true},
        {"-public.t on ddl, truncate", "public.t", true},
        {"-*.* tagged *", "public.t", true},
        {"+*.* tagged *", "public.t", false},
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        const char *result =
            pass_change(CASES[i].rules, 'd', arena_format(&arena, "%s id:integer", CASES[i].table), NULL, "1");
        if (CASES[i].passes ? !text_starts_with(result, "insert") : *result)
            fail_msg("%s on %s gives \"%s\"", CASES[i].rules, CASES[i].table, result);
    }
}

TEST(tags_select)
{
    Transaction transaction = sample_transaction(50);
    const Table *table = sample_table(100, 'd', "public.t id:integer");
    const Entry entry = sample_change(&arena, &transaction, table, NULL, "1");
    transaction.tag = "Local-Fix";
    assert_string_equal(pass("-*.* tagged Local-*", &entry), "");
    assert_string_equal(pass("-*.* tagged local-fix", &entry), "insert public.t 1");
    assert_string_equal(pass("+*.* tagged 'Local-Fix'", &entry), "insert public.t 1");
    table_release(table);
}

TEST(conditions_compare_by_type)
{
    static const struct {
        const char *type, *value, *condition;
        bool holds;
    } CASES[] = {
        {"integer", "9", "c < 10", true},
        {"text", "9", "c collate \"C\" < '10'", false},
        {"numeric", "1.50", "c = 1.5", true},
        {"numeric", "9007199254740993", "c > 9007199254740992", true},
        {"numeric", "NaN", "c > 1e100", true},
        {"real", "0.1", "c = 0.1", false},
        {"real", "0.1", "c = '0.1'", true},
        {"integer", "NULL", "not c = 1", false},
        {"integer", "NULL", "c is distinct from 1", true},
        {"integer", "2", "c not in (1, null)", false},
        {"integer", "2", "c between symmetric 3 and 1", true},
        {"boolean", "t", "c", true},
        {"boolean", "NULL", "c is not true", true},
        {"bpchar", "a  ", "c = 'a'", true},
        {"text", "50%é", "c like '5%\\%é'", true},
        {"text", "North", "c ilike 'nor%' collate \"C\"", true},
        {"date", "0044-03-15 BC", "c < '0001-01-01'", true},
        {"timestamptz", "2026-01-05 09:30:00+00", "c = '2026-01-05 10:30+01'", true},
        {"timestamptz", "infinity", "c > '9999-01-01 00:00Z'", true},
        {"interval", "1 mon", "c = '30 days'", true},
        {"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "c = 'A0EEBC999C0B4EF8BB6D6BB9BD380A11'", true},
        {"money", "-$4,321.09", "c < '-4321.08'", true},
        {"inet", "10.0.0.9", "c < '10.0.0.10'", true},
        {"bytea", "\\x0aff", "c = '\\x0AFF'", true},
        {"public.citext", "Oak", "c::text = 'OAK'", false},
        {"json", "{}", "c is not null", true},
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        const char *result = pass_change(arena_format(&arena, "+s.t where %s", CASES[i].condition), 'f',
                                         arena_format(&arena, "s.t c:%s", CASES[i].type), NULL, CASES[i].value);
        if (CASES[i].holds ? !text_starts_with(result, "insert") : *result)
            fail_msg("%s on %s gives \"%s\"", CASES[i].condition, CASES[i].value, result);
    }
}

TEST(rows_move_in_and_out)
{
    const char *north = "+sales.orders where region = 'north'";
    assert_string_equal(pass_order(north, "1|south|5", "1|north|5"), "insert sales.orders 1|north|5");
    assert_string_equal(pass_order(north, "1|north|5", "1|NULL|5"), "delete sales.orders 1|north|5");
    assert_string_equal(pass_order(north, "1|north|5", "1|UNCHANGED|6"),
                        "update sales.orders 1|north|5 > 1|UNCHANGED|6");
    assert_string_equal(pass_order(north, "1|south|5", "1|west|5"), "");
    assert_string_equal(pass_order("+*.* where total > 5", "1|long|5", "1|UNCHANGED|6"),
                        "insert sales.orders 1|long|6");
    assert_string_equal(pass_order("-*.* where total > 5", "1|a|6", "1|a|NULL"), "insert sales.orders 1|a|NULL");
}

TEST(a_row_that_cannot_be_judged_stops_with_the_remedy)
{
    const char *result = pass_change("+*.* where total > 5", 'd', ORDERS, "1|ABSENT|ABSENT", NULL);
    assert_contains(result, "needs column \"total\"");
    assert_contains(result, "ALTER TABLE \"sales\".\"orders\" REPLICA IDENTITY FULL;");
    assert_contains(pass_change("+*.* where id > 5", 'd', ORDERS, "1|ABSENT|ABSENT", "6|UNCHANGED|1"),
                    "column \"region\"");
    assert_contains(pass_change("=drop column *.*.id", 'd', ORDERS, "1|ABSENT|ABSENT", NULL), "dropped column \"id\"");
}

TEST(transformations_reshape_rows)
{
    assert_string_equal(pass_order("=rename schema sales to s\n=drop column *.*.reg*", "1|a|5", "1|a|6"),
                        "update s.orders 1|5 > 1|6");
    assert_string_equal(pass_order("=rename table sales.orders to n.o\n=rename schema sales to s", NULL, "1|a|5"),
                        "insert n.o 1|a|5");
    assert_string_equal(
        pass_order("=add column *.*.site as 'x'\n=add column *.*.op as operation\n"
                   "=add column *.*.at as commit_time\n=add column *.*.scn as scn",
                   "1|a|5", "1|a|6"),
        "update sales.orders 1|a|5|x|ABSENT|ABSENT|ABSENT > 1|a|6|x|update|1970-01-01 00:00:50+00|0/32");
    assert_string_equal(pass_order("+*.* where region = 'a'\n=drop column *.*.region", NULL, "1|a|5"),
                        "insert sales.orders 1|5");
}

TEST(a_bad_rule_is_refused_with_its_column)
{
    static const char *const CASES[][2] = {
        {"+orders", "column 1: expected [database.]schema.table"},
        {"+public.my-table", "column 10: \"-\" cannot be part of a bare name"},
        {"+public.\"t", "column 8: this quote is never closed"},
        {"+public.t on upsert", "column 13: expected an operation"},
        {"+public.a, public.b", "column 9: expected \"on\""},
        {"+*.* on ddl where id = 1", "column 12: a condition applies only to rows"},
        {"+*.* where id =", "column 15: expected a column or a constant, found the end of the line"},
        {"+*.* where lower(region) = 'a'", "column 11: a condition cannot call a function"},
        {"+*.* where id = 1; drop table t", "column 17: expected \"and\""},
        {"+*.* where regoin = 'a'", "Did you mean \"region\"?"},
        {"+*.* where total = 'ten'", "'ten' is not a valid numeric"},
        {"+*.* where region = 5", "cannot compare column \"region\" of type text"},
        {"+*.* where region collate \"en_US\" < 'a'", "column 26: a condition cannot use collation"},
        {"+*.* where total::int = 1", "can be cast to text, and to no other type"},
        {"=keep table sales.orders", "expected \"column\""},
        {"=rename table sales.* to t", "must be one name"},
        {"=rename schema sales to placer", "placer's own"},
        {"=rename column *.*.region to total", "two columns named \"total\""},
        {"=add column *.*.n smallint as 70000", "not a valid smallint"},
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++)
        assert_contains(pass_order(CASES[i][0], NULL, "1|a|5"), CASES[i][1]);
}

TEST(a_change_with_no_catalog_is_judged_by_the_recorded_one)
{
    const char *rule = "+*.* where region < 'b'";
    assert_contains(pass_order(rule, NULL, "1|a|5"), "did not record how the source compares");
    catalogs = json_pack("{s:{s:i, s:{s:{s:s, s:s}}}}", "app", "encoding", 6, "collations", "100", "collate", "C",
                         "ctype", "C");
    assert_string_equal(pass_order(rule, NULL, "1|a|5"), "insert sales.orders 1|a|5");
    assert_string_equal(pass_order(rule, NULL, "1|b|5"), "");
    json_decref(catalogs);
    catalogs = NULL;
}

TEST(deep_nesting_is_refused)
{
    Buffer rule = {0};
    buffer_add_text(&rule, "+*.* where ");
    for (int i = 0; i < 100000; i++)
        buffer_add_char(&rule, '(');
    assert_contains(pass_order(buffer_text(&rule), NULL, "1|a|5"), "may nest at most");
    buffer_free(&rule);
}

TEST(a_truncate_keeps_only_included_tables)
{
    const Transaction transaction = sample_transaction(50);
    const Table *tables[] = {sample_table(1, 'd', "s.a id:integer"), sample_table(2, 'd', "s.b id:integer")};
    const Entry entry = {.kind = ENTRY_TRUNCATE, .transaction = &transaction, .tables = tables, .table_count = 2};
    assert_string_equal(pass("-s.a on truncate\n=rename table s.b to c", &entry), "truncate s.c");
    assert_string_equal(pass("+s.* on insert", &entry), "");
    table_release(tables[0]);
    table_release(tables[1]);
}

TEST(a_message_matches_by_its_prefix)
{
    const Transaction transaction = sample_transaction(50);
    const Entry entry = {.kind = ENTRY_MESSAGE, .transaction = &transaction, .prefix = "outbox"};
    assert_string_equal(pass("", &entry), "message");
    assert_string_equal(pass("+public.*", &entry), "");
    assert_string_equal(pass("+*.out* on message", &entry), "message");
    assert_string_equal(pass("-*.* on message", &entry), "");
}

TEST(lines_that_match_nothing_are_named)
{
    RuleSet *rules = rule_set_new();
    const Table *table = sample_table(100, 'd', ORDERS);
    json_t *warnings = json_array();
    assert_succeeds(parse_rules("+sales.*\n+sales.ordres\n=drop column sales.orders.crad", rules, &error));
    rule_set_note_table(rules, "app", table);
    rule_set_warn_unmatched(rules, warnings);
    assert_int_equal(json_array_size(warnings), 2);
    assert_contains(tree_text(json_array_get(warnings, 0), "message"), "\"sales.ordres\" matches no table");
    assert_contains(tree_text(json_array_get(warnings, 1), "message"), "matches no column");
    json_decref(warnings);
    table_release(table);
    rule_set_free(rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_and_operations_select),
        cmocka_unit_test(tags_select),
        cmocka_unit_test(conditions_compare_by_type),
        cmocka_unit_test(rows_move_in_and_out),
        cmocka_unit_test(a_row_that_cannot_be_judged_stops_with_the_remedy),
        cmocka_unit_test(transformations_reshape_rows),
        cmocka_unit_test(a_bad_rule_is_refused_with_its_column),
        cmocka_unit_test(a_change_with_no_catalog_is_judged_by_the_recorded_one),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(a_truncate_keeps_only_included_tables),
        cmocka_unit_test(a_message_matches_by_its_prefix),
        cmocka_unit_test(lines_that_match_nothing_are_named),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
