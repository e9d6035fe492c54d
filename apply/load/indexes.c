#include "apply/load/indexes.h"

#include "common/base/log.h"

#include <stdlib.h>

enum {
    /* Below this the sort fits in memory, where it costs far less than the server's parallel one, which never does. */
    LEAST_PAGES_FOR_HELPERS = 128 * 1024
};

static int largest_table_first(const void *left, const void *right)
{
    const ScriptItem *items[] = {((const Statement *)left)->item, ((const Statement *)right)->item};
    const int64_t difference = (int64_t)items[1]->table->pages - items[0]->table->pages;
    return difference ? (difference > 0) - (difference < 0) : (items[0] > items[1]) - (items[0] < items[1]);
}

Indexes indexes_from(Load *load, Statement *statements, size_t count)
{
    qsort(statements, count, sizeof *statements, largest_table_first);
    return (Indexes){load, statements, arena_zeroed(&load->target.arena, count + 1, sizeof(atomic_bool)), count};
}

static bool build(const Indexes *indexes, const Statement *statement, Worker *worker, Error *error)
{
    if (!worker->target && !load_connect(indexes->load->settings, &worker->target, error))
        return false;
    Carrier carrier = {.connection = worker->target, .settings = &indexes->load->ddl_settings, .error = error};
    carrier_run(&carrier, statement->item->table->pages < LEAST_PAGES_FOR_HELPERS
                              ? "SET max_parallel_maintenance_workers = 0"
                              : "RESET max_parallel_maintenance_workers");
    statement_run(&carrier, statement);
    return carrier_free(&carrier);
}

bool indexes_build_one(const Indexes *indexes, Worker *worker, bool *built, Error *error)
{
    for (size_t index = 0; index < indexes->count; index++) {
        *built = indexes->statements[index].item->table->is_copied && !atomic_exchange(&indexes->taken[index], true);
        if (*built)
            return build(indexes, &indexes->statements[index], worker, error);
    }
    *built = false;
    return true;
}

static bool build_job(void *context, size_t job, Worker *worker, Error *error)
{
    const Indexes *indexes = context;
    return indexes->taken[job] || build(indexes, &indexes->statements[job], worker, error);
}

static void show_progress(void *context, size_t done)
{
    log_progress("indexes: %zu of %zu", done, ((const Indexes *)context)->count);
}

bool indexes_build_rest(Indexes *indexes, Error *error)
{
    const bool built = pool_run(indexes->count, indexes->load->request->jobs, build_job, show_progress, indexes, error);
    log_progress_end();
    return built;
}
