#include "appliance/context.h"
#include "common/base/text.h"
#include "common/cli/grid.h"
#include "common/json/print.h"
#include "miner/capture/saved/point.h"

#include <inttypes.h>
#include <stdio.h>

static void add_row(Grid *grid, const json_t *open, Timestamp now)
{
    const Timestamp began = tree_time(open, "first_time");
    const char *prepared_as = tree_text(open, "prepared_as");
    grid_add(grid, "%" PRId64, tree_int(open, "xid"));
    grid_add(grid, "%s", tree_text_or_empty(open, "database"));
    grid_add(grid, "%s", began != 0 && began <= now ? duration_text((now - began) / 1000).text : "-");
    grid_add(grid, "%s", scn_text(tree_scn(open, "first_scn")).text);
    grid_add(grid, "%" PRId64, tree_int(open, "changes"));
    grid_add(grid, "%s", size_text((uint64_t)tree_int(open, "bytes")).text);
    grid_add(grid, "%s", size_text((uint64_t)tree_int(open, "spilled_bytes")).text);
    if (tree_bool(open, "skipped"))
        grid_add(grid, "skipped");
    else if (prepared_as)
        grid_add(grid, "prepared as \"%s\"", prepared_as);
    else
        grid_add(grid, "open");
}

static void print_table(const json_t *transactions)
{
    Grid grid = grid_new(">XID|DATABASE|>AGE|FIRST SCN|>CHANGES|>SIZE|>ON DISK|STATE");
    const Timestamp now = clock_now();
    size_t at;
    const json_t *open;
    json_array_foreach(transactions, at, open) {
        add_row(&grid, open, now);
    }
    grid_print(&grid);
}

static int list_transactions(const Home *home, const Arguments *arguments, Error *error)
{
    CommitPoint point;
    const bool loaded = point_load(home->path.text, &point, error);
    const json_t *transactions = loaded ? tree_array(point.facts, "open") : NULL;
    if (loaded && arguments_flag(arguments, "json"))
        json_print(transactions);
    else if (json_array_size(transactions) > 0)
        print_table(transactions);
    else if (loaded && point.scn != 0)
        printf("No transaction is open at %s.\n", scn_text(point.scn).text);
    else if (loaded)
        puts("Capture has mined nothing yet.");
    point_free(&point);
    return command_result(loaded, error);
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, list_transactions, error);
}

static const Command TRANSACTIONS = {
    .name = "transactions",
    .summary = "list open transactions, oldest first, with their sizes",
    .description = "These are the ones that have changed a captured database and had not ended at capture's last "
                   "checkpoint. They are saved with it, so they hold no logs.",
    .example = "placer transactions",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run,
};
REGISTER_COMMAND(TRANSACTIONS);
