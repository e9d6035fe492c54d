#include "appliance/context.h"
#include "appliance/services/retention.h"
#include "common/base/text.h"
#include "common/cli/grid.h"
#include "common/json/print.h"
#include "common/json/tree.h"
#include "common/wire/inventory.h"
#include "miner/retention/ledger.h"
#include "miner/retention/positions.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *item_tree(const Item *item)
{
    json_t *tree = json_object();
    tree_set_text(tree, "kind", item_kind_name(item->kind));
    tree_set_text(tree, "name", item->name);
    tree_set_scn(tree, "start_scn", item->start);
    tree_set_scn(tree, "end_scn", item->end);
    tree_set_int(tree, "bytes", (int64_t)item->size);
    tree_set_time(tree, "time", item->time);
    tree_set_text(tree, "held_by", item->holder);
    return tree;
}

static void print_json(const RetentionPositions *positions, const Ledger *ledger)
{
    json_t *tree = json_object();
    for (RetentionPolicy policy = 0; policy < POLICY_COUNT; policy++) {
        json_t *limit = tree_object(tree_object(tree, "archive"), POLICY_NAMES[policy]);
        tree_set_scn(limit, "scn", positions->limits[policy].scn);
        tree_set_text(limit, "held_by", positions->limits[policy].reason);
    }
    json_t *items = tree_array(tree, "home");
    for (size_t at = 0; at < ledger->count; at++)
        json_array_append_new(items, item_tree(&ledger->items[at]));
    json_print(tree);
    json_decref(tree);
}

static void print_archive(const RetentionPositions *positions)
{
    puts("The source's archive");
    Grid grid = grid_new("POLICY|NEEDED FROM|HELD BY");
    for (RetentionPolicy policy = 0; policy < POLICY_COUNT; policy++) {
        const RetentionLimit *limit = &positions->limits[policy];
        grid_add(&grid, "%s", POLICY_NAMES[policy]);
        grid_add(&grid, "%s", limit->scn != 0 ? scn_text(limit->scn).text : "the start");
        grid_add(&grid, "%s", limit->reason);
    }
    grid_print(&grid);
}

/* A row for each run of items of one kind that have the same holder. */
static void print_home(const Ledger *ledger)
{
    puts("\nThis home");
    Grid grid = grid_new("KIND|>COUNT|>SIZE|FIRST|LAST|HELD BY");
    const Item *end = ledger->items + ledger->count;
    for (const Item *first = ledger->items, *next = first; first < end; first = next) {
        uint64_t size = 0;
        for (; next < end && next->kind == first->kind && text_equal(next->holder, first->holder); next++)
            size += next->size;
        const bool is_log = first->kind == ITEM_LOG || first->kind == ITEM_RETIRED;
        grid_add(&grid, "%s", item_kind_name(first->kind));
        grid_add(&grid, "%td", next - first);
        grid_add(&grid, "%s", size_text(size).text);
        grid_add(&grid, "%s", is_log ? first->name : scn_text(first->start).text);
        grid_add(&grid, "%s", is_log ? next[-1].name : scn_text(next[-1].end).text);
        grid_add(&grid, "%s", first->holder ? first->holder : "nothing but `keep`");
    }
    grid_print(&grid);
}

static int show(const Home *home, const Arguments *arguments, Error *error)
{
    const RetentionSettings settings = retention_settings(home->config);
    RetentionPositions positions;
    Ledger ledger = {0};
    const bool done = retention_positions(home->path.text, &positions, error) &&
                      ledger_take(home->path.text, &settings, 0, &ledger, error);
    if (done && arguments_flag(arguments, "json")) {
        print_json(&positions, &ledger);
    } else if (done) {
        print_archive(&positions);
        if (ledger.count > 0)
            print_home(&ledger);
    }
    ledger_free(&ledger);
    free(settings.consumers);
    return command_result(done, error);
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, show, error);
}

static const Command SHOW = {
    .name = "retention show",
    .summary = "show what holds each log, queue file and dictionary version",
    .description = "First comes what the source's archive must keep under each policy, then the home's own files. "
                   "Builds and restart points are the dictionary's saved versions.",
    .example = "placer retention show",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run,
};
REGISTER_COMMAND(SHOW);
