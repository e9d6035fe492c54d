/* What a span leaves out, against a model of a target that takes the changes one by one. */
#include "apply/postgres/run/span.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_entries.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    KEYS = 12,
    MAX_CHANGES = 150,
    NO_ROW = -1,
    KEPT = -2, /* the value of an update that leaves a large value alone */
};

typedef struct {
    EntryKind kind;
    int key;
    int new_key;
    int value;
} Step;

/* Each key's value. */
typedef struct {
    int rows[KEYS];
} Model;

static const Table *table;
static Arena arena;

static int set_up(void **state)
{
    (void)state;
    table = sample_table(100, 'd', "public.t id:integer:key body:text");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    table_release(table);
    arena_free(&arena);
    return 0;
}

static Entry entry_of(Step step)
{
    static const Transaction TRANSACTION = {.commit_scn = 2};
    char old_row[32], new_row[32];
    snprintf(old_row, sizeof old_row, "%d|ABSENT", step.key);
    if (step.value == KEPT)
        snprintf(new_row, sizeof new_row, "%d|UNCHANGED", step.new_key);
    else
        snprintf(new_row, sizeof new_row, "%d|%d", step.new_key, step.value);
    const bool logs_key = step.kind == ENTRY_DELETE || step.key != step.new_key;
    Entry entry = sample_change(&arena, &TRANSACTION, table, logs_key ? old_row : NULL,
                                step.kind == ENTRY_DELETE ? NULL : new_row);
    entry.kind = step.kind;
    return entry;
}

/* False on a conflict. */
static bool take(Model *model, Step step)
{
    const int before = model->rows[step.key];
    if ((before == NO_ROW) != (step.kind == ENTRY_INSERT))
        return false;
    model->rows[step.key] = NO_ROW;
    if (step.kind == ENTRY_DELETE)
        return true;
    const bool is_free = model->rows[step.new_key] == NO_ROW;
    model->rows[step.new_key] = step.value == KEPT ? before : step.value;
    return is_free;
}

static bool take_as_fated(Model *model, Step step, Fate fate)
{
    assert_int_not_equal(fate, FATE_UNFORESEEN);
    if (fate != FATE_FIRST)
        return fate == FATE_OVERTAKEN || take(model, step);
    assert_int_not_equal(step.value, KEPT);
    return take(model, (Step){ENTRY_INSERT, step.key, step.key, step.value}) &&
           (step.kind != ENTRY_DELETE || take(model, step));
}

static Step random_step(const Model *source, unsigned *seed)
{
    const int key = rand_r(seed) % KEYS, other = rand_r(seed) % KEYS, value = rand_r(seed) % 1000;
    const int choice = rand_r(seed) % 8;
    if (source->rows[key] == NO_ROW)
        return (Step){ENTRY_INSERT, key, key, value};
    if (choice < 2)
        return (Step){ENTRY_DELETE, key, key, value};
    const bool moves = choice < 4 && source->rows[other] == NO_ROW;
    return (Step){ENTRY_UPDATE, key, moves ? other : key, choice % 4 == 3 ? KEPT : value};
}

static void add(Span *span, Step step)
{
    const Entry entry = entry_of(step);
    assert_true(span_add(span, &entry, true));
}

static Fate follow(Span *span, Step step)
{
    const Entry entry = entry_of(step);
    return span_follow(span, &entry, true);
}

/* Returns how many of the changes were left out. */
static size_t compare_with_one_by_one(const Step *steps, size_t count, Model target, unsigned *seed)
{
    Span span = {0};
    for (size_t at = 0; at < count; at++) {
        add(&span, steps[at]);
        if (at + 1 == count || rand_r(seed) % 3 == 0)
            span_end_transaction(&span);
    }
    add(&span, (Step){ENTRY_DELETE, 0, 0, 0}); /* in a transaction that does not end */
    span_close(&span);

    Model merged = target;
    bool fits = true, merged_fits = true;
    size_t left_out = 0;
    for (size_t at = 0; at < count; at++) {
        const Fate fate = follow(&span, steps[at]);
        fits = fits && take(&target, steps[at]);
        merged_fits = merged_fits && take_as_fated(&merged, steps[at], fate);
        left_out += fate == FATE_OVERTAKEN;
    }
    assert_true(span_is_followed(&span));
    assert_int_equal(merged_fits, fits);
    if (fits)
        assert_memory_equal(&merged, &target, sizeof target);
    span_free(&span);
    return left_out;
}

TEST(a_span_leaves_the_same_rows_and_meets_the_same_conflicts)
{
    size_t left_out = 0;
    for (unsigned round = 0, seed = 1; round < 2000; round++, arena_reset(&arena)) {
        Model source;
        for (int key = 0; key < KEYS; key++)
            source.rows[key] = rand_r(&seed) % 2 ? NO_ROW : key;
        Model target = source;
        int *stray = &target.rows[rand_r(&seed) % KEYS];
        if (round % 2)
            *stray = *stray == NO_ROW ? 0 : NO_ROW;
        Step steps[MAX_CHANGES];
        const size_t count = 1 + (size_t)rand_r(&seed) % MAX_CHANGES;
        for (size_t at = 0; at < count; at++)
            assert_true(take(&source, steps[at] = random_step(&source, &seed)));
        left_out += compare_with_one_by_one(steps, count, target, &seed);
    }
    assert_true(left_out > 20000);
}

/* Inserts, and then an update of every `stride`th row. */
static Span load_and_update(int rows, int stride, bool in_one_batch)
{
    Span span = {0};
    for (int key = 0; key < rows; key++, arena_reset(&arena))
        add(&span, (Step){ENTRY_INSERT, key, key, 0});
    if (!in_one_batch)
        span_end_batch(&span);
    for (int key = 0; key < rows; key += stride, arena_reset(&arena))
        add(&span, (Step){ENTRY_UPDATE, key, key, 1});
    span_end_transaction(&span);
    span_close(&span);
    return span;
}

static bool pays(int rows, int stride, bool in_one_batch, size_t connections)
{
    Span span = load_and_update(rows, stride, in_one_batch);
    const bool result = span_pays(&span, connections);
    span_free(&span);
    return result;
}

TEST(a_span_pays_only_if_it_beats_batches)
{
    assert_true(pays(30000, 2, false, 2));
    assert_false(pays(30000, 2, true, 2));
    assert_false(pays(30000, 2, false, 8));
    assert_false(pays(5000, 1, false, 1));
    assert_true(pays(100000, 8, false, 1));
    assert_false(pays(100000, 8, false, 2));
}

TEST(only_updates_that_merge_with_nothing_use_up_hope)
{
    Span span = load_and_update(1000, 10, false);
    assert_true(span_is_hopeful(&span, 2, 0));
    span_free(&span);

    for (int pass = 0; pass < 3; pass++, span_end_batch(&span)) {
        for (int key = 0; key < 1024; key++)
            add(&span, (Step){ENTRY_UPDATE, key, key, pass});
        span_end_transaction(&span);
        assert_true(span_is_hopeful(&span, 2, 1024));
        assert_int_equal(span_is_hopeful(&span, 2, 1023), pass > 0);
    }
    span_free(&span);
}

TEST(every_key_is_found_again_after_the_slots_have_grown)
{
    Span span = load_and_update(50000, 2, false);
    for (int key = 0; key < 50000; key++, arena_reset(&arena))
        assert_int_equal(follow(&span, (Step){ENTRY_INSERT, key, key, 0}), key % 2 ? FATE_WRITTEN : FATE_OVERTAKEN);
    for (int key = 0; key < 50000; key += 2, arena_reset(&arena))
        assert_int_equal(follow(&span, (Step){ENTRY_UPDATE, key, key, 1}), FATE_FIRST);
    span_free(&span);
}

TEST(other_changes_the_second_time_are_noticed)
{
    Span span = load_and_update(1, 1, false);
    assert_int_equal(follow(&span, (Step){ENTRY_INSERT, 1, 1, 0}), FATE_UNFORESEEN);
    assert_int_equal(follow(&span, (Step){ENTRY_DELETE, 0, 0, 0}), FATE_UNFORESEEN);
    assert_int_equal(follow(&span, (Step){ENTRY_UPDATE, 0, 0, 1}), FATE_UNFORESEEN);
    span_free(&span);
}

TEST(a_change_whose_key_is_unknown_is_not_taken)
{
    Span span = {0};
    const Transaction transaction = sample_transaction(2);
    const Entry entry = sample_change(&arena, &transaction, table, NULL, "UNCHANGED|a");
    assert_false(span_add(&span, &entry, true));
    assert_true(span_add(&span, &entry, false));
    span_free(&span);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_leaves_the_same_rows_and_meets_the_same_conflicts),
        cmocka_unit_test(a_span_pays_only_if_it_beats_batches),
        cmocka_unit_test(only_updates_that_merge_with_nothing_use_up_hope),
        cmocka_unit_test(every_key_is_found_again_after_the_slots_have_grown),
        cmocka_unit_test(other_changes_the_second_time_are_noticed),
        cmocka_unit_test(a_change_whose_key_is_unknown_is_not_taken),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
