#include "apply/load/copy.h"

#include "apply/ddl/code_path.h"
#include "apply/ddl/notes.h"
#include "apply/load/copy_sql.h"
#include "apply/load/journal.h"
#include "apply/load/pool.h"
#include "apply/load/reload.h"
#include "common/base/log.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEAST_PIECE_PAGES = 2048, /* a smaller piece gains less than frozen rows do */
    SEND_SIZE = 128 * 1024,
};

/* A table, or a range of its pages. */
typedef struct {
    LoadTable *table;
    CopyStatements statements;
    uint32_t pages;
    bool is_whole;
    bool blocked;               /* DDL is waiting for the table, so only the snapshot's own connection can read it */
    atomic_size_t *pieces_left; /* of its table */
} Piece;

typedef struct {
    Load *load;
    Piece *pieces;
    size_t count;
    size_t capacity;
    const Indexes *indexes;
    atomic_size_t copied; /* pieces */
    atomic_uint_least64_t bytes;
    atomic_uint_least64_t rows;
    int64_t started_ms;
} Copy;

static bool send_rows(Copy *copy, PGconn *target, Buffer *rows, Error *error)
{
    const bool sent = PQputCopyData(target, (const char *)rows->data, (int)rows->size) == 1;
    copy->bytes += rows->size;
    buffer_clear(rows);
    return sent || pg_error(target, NULL, error);
}

/* The source sends a message for each row. The target takes them far more cheaply in large ones. */
static bool relay_rows(Copy *copy, const Worker *worker, Error *error)
{
    Buffer rows = {0};
    bool sent = true;
    char *row;
    for (int size; sent && (size = PQgetCopyData(worker->source, &row, false)) > 0; PQfreemem(row)) {
        buffer_add(&rows, row, (size_t)size);
        if (rows.size >= SEND_SIZE)
            sent = (!*worker->abandoned || error_set(error, ERROR_FAILED, NULL, "another table failed")) &&
                   send_rows(copy, worker->target, &rows, error);
    }
    sent = sent && (rows.size == 0 || send_rows(copy, worker->target, &rows, error));
    buffer_free(&rows);
    return sent;
}

/* *retry tells whether the target refused the rows, but now may take them. */
static bool end_target_copy(Copy *copy, const Piece *piece, Carrier *target, bool *retry)
{
    PGresult *result = PQgetResult(target->connection);
    const bool ended =
        PQresultStatus(result) == PGRES_COMMAND_OK || pg_error(target->connection, result, target->error);
    PQclear(PQgetResult(target->connection));
    copy->rows += strtoull(PQcmdTuples(result), NULL, 10);
    *retry = !ended && reload_make_way(copy->load, piece->table, result, target);
    PQclear(result);
    return ended;
}

static bool transfer(Copy *copy, const Piece *piece, const Worker *worker, Error *error)
{
    PGconn *source = worker->source, *target = worker->target;
    return pg_expect(target, PQexec(target, piece->statements.to_target), PGRES_COPY_IN, error) &&
           pg_expect(source, PQexec(source, piece->statements.from_source), PGRES_COPY_OUT, error) &&
           relay_rows(copy, worker, error) && pg_expect(source, PQgetResult(source), PGRES_COMMAND_OK, error) &&
           !PQgetResult(source) && (PQputCopyEnd(target, NULL) == 1 || pg_error(target, NULL, error));
}

/* An extension fills its tables as it is created. */
static bool starts_by_emptying(const Load *load, const LoadTable *table)
{
    if (load->settings->history || table->shared || table->keeps_rows)
        return false;
    const bool is_only_view = table->plan->source->kind == 'm' && !load->request->append;
    return table->treatment != TREATMENT_FILL || is_only_view || tree_bool(table_tree(table->existing), "of_extension");
}

static bool record_loaded(const Load *load, const LoadTable *table, Carrier *target)
{
    const Table *source = table->plan->source;
    const bool was_empty = table->treatment == TREATMENT_FILL && !load->request->append && !load->request->reload &&
                           !tree_bool(table_tree(table->existing), "of_extension") &&
                           !(load->settings->history && table->pending && table->pending->is_stale);
    const char *undo = was_empty ? carrier_sql(target, "DELETE FROM ONLY %s", table->name) : NULL;
    carrier_run(target, journal_entry(target, JOURNAL_ROWS, source->oid, undo));
    if (!load->first)
        note_clear(target, (Subject){source->oid, PART_ROWS, ""});
    if (table->treatment == TREATMENT_FILL && load->request->append)
        carrier_run(target, journal_entry(target, JOURNAL_APPENDED, source->oid, NULL));
    return !target->failed && load_record_snapshot(load, table, target->connection, target->error);
}

/* The rows are the source's, so they must not go back there. Each job writes a row of its own, and waits for none. */
static void tag_transaction(Carrier *target)
{
    carrier_query(target,
                  "INSERT INTO placer.progress (apply, ahead_from, scn, timeline, tag) SELECT apply,"
                  " pg_lsn 'FFFFFFFF/0' + pg_backend_pid(), '0/0', 0, coalesce(source_tag, '') FROM placer.apply"
                  " WHERE apply = $1",
                  PG_PARAMETERS(target->settings->apply));
    carrier_query(target, "DELETE FROM placer.progress WHERE apply = $1 AND ahead_from > 'FFFFFFFF/0'",
                  PG_PARAMETERS(target->settings->apply));
}

/* Each source has the rows of an extension's script. So the other writers' rows make way for the load, and those that
 * it did not bring as well come back. */
static bool is_merged(const LoadTable *table)
{
    return table->keeps_rows && !table->own_rows && tree_bool(table_tree(table->existing), "of_extension");
}

static void set_rows_aside(Carrier *target, const LoadTable *table)
{
    carrier_run(target,
                carrier_sql(target,
                            "LOCK %s IN EXCLUSIVE MODE; CREATE TEMP TABLE placer_aside ON COMMIT DROP AS TABLE ONLY %s",
                            table->name, table->name));
    carrier_empty_table(target, table->name);
}

static void put_rows_back(Carrier *target, const LoadTable *table)
{
    Buffer list = {0};
    for (size_t index = 0; index < table->existing->column_count; index++) {
        if (!table->existing->columns[index].generated)
            sql_format(&list, "%s%I", list.size ? ", " : "", table->existing->columns[index].name);
    }
    const char *columns = carrier_keep(target, &list);
    carrier_run(target, carrier_sql(target,
                                    "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM pg_temp.placer_aside a"
                                    " WHERE NOT EXISTS (SELECT FROM ONLY %s t WHERE ROW(t.*)::text = ROW(a.*)::text)",
                                    table->name, columns, columns, table->name));
}

static bool move_piece(Copy *copy, const Piece *piece, const Worker *worker, Carrier *target)
{
    LoadTable *table = piece->table;
    for (bool retry = true; retry;) {
        carrier_run(target, "BEGIN");
        if (table->in_loop)
            tag_transaction(target);
        carrier_check_table(target, table->plan->target, CODE_FOR_WRITING);
        if (table->own_rows)
            carrier_run(target, carrier_sql(target, "DELETE FROM ONLY %s WHERE %s", table->name, table->own_rows));
        else if (is_merged(table))
            set_rows_aside(target, table);
        else if (piece->is_whole && starts_by_emptying(copy->load, table))
            carrier_empty_table(target, table->name);
        if (target->failed || !transfer(copy, piece, worker, target->error) ||
            !(end_target_copy(copy, piece, target, &retry) || retry))
            return false;
    }
    if (is_merged(table))
        put_rows_back(target, table);
    /* The last piece may count the table as loaded only after the others have committed. */
    if (!piece->is_whole)
        carrier_run(target, "COMMIT; BEGIN");
    const bool is_last = !target->failed && --*piece->pieces_left == 0;
    if (is_last && !record_loaded(copy->load, table, target))
        return false;
    carrier_run(target, "COMMIT");
    if (is_last && !target->failed)
        table->is_copied = true;
    copy->copied++;
    return !target->failed;
}

/* The snapshot's connection holds a lock on each table. Behind DDL that waits for it, a worker would wait for ever. */
static bool lock_source_table(Piece *piece, PGconn *connection, Error *error)
{
    const Table *table = piece->table->plan->source;
    Carrier source = {.connection = connection, .error = error};
    /* A materialized view cannot be locked by name. */
    const char *lock = table->kind == 'm' ? "SAVEPOINT s; SET LOCAL lock_timeout = 10; SELECT FROM %s WHERE false; SET "
                                            "LOCAL lock_timeout = 0; RELEASE s"
                                          : "SAVEPOINT s; LOCK ONLY %s IN ACCESS SHARE MODE NOWAIT; RELEASE s";
    PGresult *result = PQexec(connection, carrier_sql(&source, lock, carrier_name(&source, table_tree(table))));
    piece->blocked = PQresultStatus(result) != PGRES_COMMAND_OK;
    PQclear(result);
    if (piece->blocked)
        carrier_run(&source, "ROLLBACK TO s; RELEASE s");
    return carrier_free(&source);
}

static bool copy_on(Copy *copy, const Piece *piece, const Worker *worker, Error *error)
{
    Carrier target = {.connection = worker->target, .settings = &copy->load->ddl_settings, .error = error};
    const bool moved = move_piece(copy, piece, worker, &target);
    if (carrier_free(&target) && moved)
        return true;
    error_hint(error, "Mend the cause, and run the command again: it carries on with the tables that are left.");
    return error_prefix(error, "could not load table %s", piece->table->name);
}

static bool build_indexes_meanwhile(const Copy *copy, Worker *worker, Error *error)
{
    PQfinish(worker->source);
    worker->source = NULL;
    for (bool built = true; built && copy->copied < copy->count && !*worker->abandoned;) {
        if (!indexes_build_one(copy->indexes, worker, &built, error))
            return false;
    }
    return true;
}

static bool connect_worker(const Load *load, Worker *worker, Error *error)
{
    if (!source_snapshot_join(&load->snapshot, load->settings->source, &worker->source, error) ||
        !load_connect(load->settings, &worker->target, error))
        return false;
    Carrier target = {.connection = worker->target, .error = error};
    Buffer sql = {0};
    code_path_add_for_rows(&sql, load->settings->trusted_roles);
    carrier_run(&target, carrier_keep(&target, &sql));
    return carrier_free(&target);
}

/* After the pieces comes one more job for each worker. */
static bool copy_piece(void *context, size_t job, Worker *worker, Error *error)
{
    Copy *copy = context;
    const Load *load = copy->load;
    if (job >= copy->count)
        return build_indexes_meanwhile(copy, worker, error);
    Piece *piece = &copy->pieces[job];
    if (!worker->source && !connect_worker(load, worker, error))
        return false;
    return lock_source_table(piece, worker->source, error) && (piece->blocked || copy_on(copy, piece, worker, error));
}

/* The snapshot holds up the source's DDL and vacuum, so it ends with the last row, even while an index is being built.
 */
static void release_source(const Copy *copy)
{
    PGconn *source = copy->load->snapshot.connection;
    if (copy->copied == copy->count && PQtransactionStatus(source) != PQTRANS_IDLE)
        PQclear(PQexec(source, "ROLLBACK"));
}

static void show_progress(void *context, size_t jobs_done)
{
    (void)jobs_done;
    const Copy *copy = context;
    release_source(copy);
    const uint64_t bytes = copy->bytes;
    const uint64_t per_second = bytes * 1000 / (uint64_t)(clock_ms() - copy->started_ms + 1);
    log_progress("rows: %zu of %zu parts, %s, %s/s", (size_t)copy->copied, copy->count, size_text(bytes).text,
                 size_text(per_second).text);
}

static bool needs_rows(const Load *load, const LoadTable *table)
{
    const Table *source = table->plan->source;
    /* A materialized view whose query the target refused is listed, and has no table. */
    const bool holds_rows = source->kind == 'r' || (source->kind == 'm' && table->existing);
    return table->treatment != TREATMENT_NONE && table->plan->has_rows && holds_rows && !table_is_unlogged(source) &&
           !journal_has(load, JOURNAL_ROWS, source->oid);
}

/* Only a table that this load made is split: any other must change in one transaction. */
static void add_pieces(Copy *copy, LoadTable *table, uint64_t total_pages)
{
    const uint32_t pages = table->pages;
    Load *load = copy->load;
    const bool is_new = table_is_made(table) && starts_by_emptying(load, table) &&
                        !tree_bool(table_tree(table->existing), "of_extension");
    uint64_t count =
        is_new && !table->in_loop ? ((uint64_t)pages * load->request->jobs + total_pages / 2) / total_pages : 1;
    count = count < pages / LEAST_PIECE_PAGES ? count : pages / LEAST_PIECE_PAGES;
    count = count > 1 ? count : 1;
    if (count > 1)
        carrier_empty_table(&load->target, table->name);
    atomic_size_t *left = arena_zeroed(&load->target.arena, 1, sizeof *left);
    *left = count;
    for (uint64_t index = 0; index < count; index++) {
        const PageRange range = {(uint32_t)(pages * index / count),
                                 index + 1 < count ? (uint32_t)(pages * (index + 1) / count) : 0};
        copy->pieces = memory_grow(copy->pieces, &copy->capacity, copy->count + 1, sizeof(Piece));
        copy->pieces[copy->count++] = (Piece){.table = table,
                                              .statements = copy_statements(load, table, range, is_new && count == 1),
                                              .pages = (uint32_t)(pages / count),
                                              .is_whole = count == 1,
                                              .pieces_left = left};
    }
}

static int largest_first(const void *left, const void *right)
{
    const Piece *pieces[] = {left, right};
    return (pieces[0]->pages < pieces[1]->pages) - (pieces[0]->pages > pieces[1]->pages);
}

static bool plan_pieces(Copy *copy, Error *error)
{
    Load *load = copy->load;
    uint64_t total_pages = 1;
    for (size_t index = 0; index < load->table_count; index++) {
        const LoadTable *table = &load->tables[index];
        if (needs_rows(load, table) && !table->existing)
            return error_set(error, ERROR_FAILED, "Create it, or exclude it.", "the target has no table %s",
                             table->name);
        total_pages += needs_rows(load, table) ? table->pages : 0;
    }
    for (size_t index = 0; index < load->table_count; index++) {
        LoadTable *table = &load->tables[index];
        if (needs_rows(load, table) && table->shared && table->treatment == TREATMENT_RELOAD)
            return error_set(error, ERROR_FAILED, "Delete this table's share of the rows, and use --append.",
                             "cannot reload %s, which holds the rows of several tables", table->name);
        if (needs_rows(load, table))
            add_pieces(copy, table, total_pages);
    }
    if (copy->count > 0)
        qsort(copy->pieces, copy->count, sizeof(Piece), largest_first);
    return !load->target.failed;
}

bool copy_tables(Load *load, const Indexes *indexes, Error *error)
{
    const size_t jobs = load->request->jobs;
    Copy copy = {.load = load, .indexes = indexes, .started_ms = clock_ms()};
    bool copied =
        plan_pieces(&copy, error) && pool_run(copy.count + jobs, jobs, copy_piece, show_progress, &copy, error);
    atomic_bool failed = false;
    const Worker own = {load->snapshot.connection, load->target.connection, &failed};
    for (size_t index = 0; copied && index < copy.count; index++)
        copied = !copy.pieces[index].blocked || copy_on(&copy, &copy.pieces[index], &own, error);
    release_source(&copy);
    log_progress_end();
    if (copied && copy.count > 0)
        log_info("copied %" PRIu64 " rows (%s) in %s", (uint64_t)copy.rows, size_text(copy.bytes).text,
                 duration_text(clock_ms() - copy.started_ms).text);
    free(copy.pieces);
    return copied;
}
