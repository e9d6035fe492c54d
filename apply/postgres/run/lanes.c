#include "apply/postgres/run/lanes.h"

#include "apply/postgres/books/books.h"
#include "apply/postgres/run/dependencies.h"
#include "apply/postgres/write/writer.h"
#include "common/base/thread.h"

#include <stdlib.h>
#include <time.h>

enum {
    BLOCKING_CHECK_MS = 250
};

typedef enum {
    LANE_FREE,
    LANE_WRITING,
    LANE_COMMITTED,
    LANE_ROLLED_BACK,
    LANE_BROKEN, /* its connection is lost, and with it the fate of its batch */
} LaneState;

typedef struct {
    Lanes *all;
    pthread_t thread;
    Writer writer;
    LaneState state;
    Batch batch;
    Point before;
    Dependencies dependencies;
    uint64_t tables_version; /* for this batch */
    uint64_t known_version;  /* of what the writer knows */
    Error error;
} Lane;

struct Lanes {
    const ApplySettings *settings;
    pthread_mutex_t mutex; /* guards `closing` and each lane's state; a lane owns its other members while WRITING */
    pthread_cond_t changed;
    bool closing;
    size_t count; /* of threads */
    size_t busy;
    size_t size; /* of their batches */
    uint64_t last_number;
    uint64_t tables_version;
    Lane lanes[];
};

static bool wait_for_change(Lanes *lanes, int64_t ms)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    const int64_t nanoseconds = until.tv_nsec + ms * 1000000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return pthread_cond_clockwait(&lanes->changed, &lanes->mutex, CLOCK_MONOTONIC, &until) == 0;
}

static void set_state(Lane *lane, LaneState state)
{
    pthread_mutex_lock(&lane->all->mutex);
    lane->state = state;
    pthread_cond_broadcast(&lane->all->changed);
    pthread_mutex_unlock(&lane->all->mutex);
}

/* With the mutex held. NULL if every batch is in. */
static Lane *oldest_unfinished(Lanes *lanes)
{
    Lane *oldest = NULL;
    for (Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++) {
        if (lane->state != LANE_FREE && lane->state != LANE_COMMITTED &&
            (!oldest || lane->dependencies.number < oldest->dependencies.number))
            oldest = lane;
    }
    return oldest;
}

/* The server cannot see a lane waiting for its turn, so it would not find a deadlock that passes through one. */
static bool check_blocks_nobody(Lane *lane, Error *error)
{
    return session_send(&lane->writer.session,
                        "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))",
                        PG_NO_PARAMETERS, 0, error) &&
           session_wait(&lane->writer.session, error);
}

static bool wait_for_batches(Lane *lane, uint64_t through, Error *error)
{
    Lanes *lanes = lane->all;
    for (int64_t check_at = clock_ms() + BLOCKING_CHECK_MS;; check_at = clock_ms() + BLOCKING_CHECK_MS) {
        pthread_mutex_lock(&lanes->mutex);
        bool is_turn;
        while (!(is_turn = oldest_unfinished(lanes)->dependencies.number > through) && !lanes->closing &&
               clock_ms() < check_at)
            wait_for_change(lanes, BLOCKING_CHECK_MS);
        const bool closing = lanes->closing;
        pthread_mutex_unlock(&lanes->mutex);
        if (is_turn)
            return true;
        if (closing)
            return error_set(error, ERROR_TRANSIENT, NULL, "stopped while waiting for an earlier batch");
        if (!check_blocks_nobody(lane, error))
            return false;
    }
}

static bool merge_changes(Lane *lane, bool late, Error *error)
{
    for (const Change *change = lane->batch.changes; change < lane->batch.changes + lane->batch.count; change++) {
        if (change->late == late && !writer_merge(&lane->writer, change, error))
            return false;
    }
    return writer_flush(&lane->writer, error);
}

static bool write_batch(Lane *lane, Error *error)
{
    const ApplySettings *settings = lane->all->settings;
    const Dependencies *needs = &lane->dependencies;
    const Batch *batch = &lane->batch;
    const Point end = point_of(batch_last(batch));
    if (lane->known_version != lane->tables_version && !writer_forget_tables(&lane->writer, error))
        return false;
    lane->known_version = lane->tables_version;
    const bool in_order = settings->keep_order || needs->commits_in_order;
    return progress_begin_ahead(&lane->writer.session, settings->id.text, batch->changes->transaction->commit_scn, &end,
                                batch->origin, error) &&
           writer_note_time(&lane->writer, end.commit_time, error) && merge_changes(lane, false, error) &&
           wait_for_batches(lane, needs->waits_for, error) && merge_changes(lane, true, error) &&
           wait_for_batches(lane, in_order ? needs->number - 1 : 0, error) && writer_commit(&lane->writer, error);
}

static bool wait_for_batch(Lane *lane)
{
    Lanes *lanes = lane->all;
    pthread_mutex_lock(&lanes->mutex);
    while (lane->state != LANE_WRITING && !lanes->closing)
        pthread_cond_wait(&lanes->changed, &lanes->mutex);
    const bool closing = lanes->closing;
    pthread_mutex_unlock(&lanes->mutex);
    return !closing;
}

static void *run_lane(void *context)
{
    Lane *lane = context;
    while (wait_for_batch(lane)) {
        Error ignored;
        if (write_batch(lane, &lane->error))
            set_state(lane, LANE_COMMITTED);
        else
            set_state(lane, writer_roll_back(&lane->writer, &ignored) ? LANE_ROLLED_BACK : LANE_BROKEN);
    }
    return NULL;
}

/* A lane gets no DDL. */
static bool never_loaded(void *context, const Transaction *transaction, uint32_t table_oid)
{
    (void)context;
    (void)transaction;
    (void)table_oid;
    return false;
}

bool lanes_open(const ApplySettings *settings, Holds *holds, Lanes **lanes, Error *error)
{
    Lanes *opened = memory_zeroed(1, sizeof *opened + settings->parallelism * sizeof(Lane));
    opened->settings = settings;
    pthread_mutex_init(&opened->mutex, NULL);
    pthread_cond_init(&opened->changed, NULL);
    *lanes = opened;
    for (; opened->count < settings->parallelism; opened->count++) {
        Lane *lane = &opened->lanes[opened->count];
        lane->all = opened;
        if (!writer_open(&lane->writer, settings, holds, never_loaded, NULL, error) ||
            !books_join(lane->writer.session.connection, settings->id.text, error) ||
            !thread_start(&lane->thread, run_lane, lane, error)) {
            writer_close(&lane->writer);
            return false;
        }
    }
    return true;
}

void lanes_close(Lanes *lanes)
{
    if (!lanes)
        return;
    pthread_mutex_lock(&lanes->mutex);
    lanes->closing = true;
    pthread_cond_broadcast(&lanes->changed);
    pthread_mutex_unlock(&lanes->mutex);
    for (Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++)
        pthread_join(lane->thread, NULL);
    for (Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++) {
        writer_close(&lane->writer);
        batch_free(&lane->batch);
        map_free(&lane->dependencies.claims, NULL);
    }
    pthread_cond_destroy(&lanes->changed);
    pthread_mutex_destroy(&lanes->mutex);
    free(lanes);
}

bool lanes_are_busy(const Lanes *lanes)
{
    return lanes->busy > 0;
}

bool lanes_have_room(const Lanes *lanes, const Batch *batch)
{
    /* A batch ends with a whole transaction, so it overshoots its share. */
    const size_t most = lanes->settings->batch_size + lanes->settings->batch_size / 2;
    return lanes->busy == 0 || (lanes->busy < lanes->count && lanes->size + batch->size <= most);
}

/* A lane has changes until it is collected, and only the reading thread touches that count: so these need no mutex. */
static bool is_taken(const Lane *lane)
{
    return lane->batch.count > 0;
}

bool lanes_start(Lanes *lanes, Batch *batch, const Point *before, Catalog *catalog)
{
    const Dependencies *earlier[APPLY_MAX_PARALLELISM];
    size_t earlier_count = 0;
    for (const Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++) {
        if (is_taken(lane))
            earlier[earlier_count++] = &lane->dependencies;
    }
    Lane *lane = lanes->lanes;
    while (is_taken(lane))
        lane++;
    map_free(&lane->dependencies.claims, NULL);
    lane->dependencies = (Dependencies){.number = ++lanes->last_number};
    if (!dependencies_find(&lane->dependencies, batch, catalog, earlier, earlier_count))
        return false;
    lane->batch = *batch;
    *batch = (Batch){0};
    lane->before = *before;
    lane->tables_version = lanes->tables_version;
    lanes->busy++;
    lanes->size += lane->batch.size;
    set_state(lane, LANE_WRITING);
    return true;
}

const Point *lanes_done_through(const Lanes *lanes)
{
    const Lane *oldest = NULL;
    for (const Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++) {
        if (is_taken(lane) && (!oldest || lane->dependencies.number < oldest->dependencies.number))
            oldest = lane;
    }
    return oldest ? &oldest->before : NULL;
}

/* With the mutex held. */
static Lane *find_finished(Lanes *lanes)
{
    for (Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->count; lane++) {
        if (lane->state == LANE_COMMITTED || lane->state == LANE_BROKEN)
            return lane;
    }
    Lane *oldest = oldest_unfinished(lanes);
    return oldest && oldest->state == LANE_ROLLED_BACK ? oldest : NULL;
}

bool lanes_collect(Lanes *lanes, int64_t wait_ms, BatchRedo *redo, void *context, Error *error)
{
    for (;; wait_ms = 0) {
        pthread_mutex_lock(&lanes->mutex);
        Lane *lane;
        while (!(lane = find_finished(lanes)) && wait_ms > 0 && wait_for_change(lanes, wait_ms))
            ;
        pthread_mutex_unlock(&lanes->mutex);
        if (!lane)
            return true;
        if (lane->state == LANE_BROKEN) {
            *error = lane->error;
            error->kind = ERROR_TRANSIENT;
            return false;
        }
        if (lane->state == LANE_ROLLED_BACK) {
            lanes_forget_tables(lanes);
            if (!redo(context, &lane->batch, error))
                return false;
        }
        lanes->busy--;
        lanes->size -= lane->batch.size;
        batch_free(&lane->batch);
        set_state(lane, LANE_FREE);
    }
}

bool lanes_wake_log_writer(Lanes *lanes, Error *error)
{
    return session_run(&lanes->lanes[0].writer.session, "SELECT pg_current_xact_id()", error);
}

void lanes_forget_tables(Lanes *lanes)
{
    lanes->tables_version++;
}
