#include "apply/compare/mend.h"

#include "common/io/file.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

/* A ctid alone does not name a row of a partitioned table. */
#define PLACE "tableoid::text || ctid::text"

enum {
    BATCH_ROWS = 250,
    COPY_CHUNK = 256 << 10,
};

/* The differences of one kind. */
typedef struct {
    Buffer fetched; /* the source's values; this and the next two are lists in SQL, each item after ", " */
    Buffer kept;    /* the columns whose values the target keeps */
    Buffer written; /* the columns that the two together fill */
    /* The batch, as items of arrays, each after a comma. */
    Buffer source_ctids;
    Buffer target_ctids;
    Buffer target_places;
    int count;
    File spool; /* rows in COPY's text format */
    uint64_t spool_size;
} Work;

struct Mender {
    const Pair *pair;
    const char *scratch_folder;
    Work work[DIFFERENCE_KIND_COUNT];
};

static void list_columns(const Pair *pair, const LoadStamp *stamp, DifferenceKind kind, Work *work)
{
    const char *name;
    json_t *column;
    json_object_foreach(pair->target_columns, name, column) {
        const int index = table_column_index(pair->plan->target, name);
        const bool fetched = index >= 0 && (kind == DIFFERENCE_MISSING || pair_is_compared(pair->plan, (size_t)index));
        if (!fetched || tree_bool(column, "generated"))
            continue;
        buffer_add_text(&work->fetched, ", ");
        table_plan_add_column(pair->plan, (size_t)index, stamp, &work->fetched);
        sql_format(&work->written, ", %I", name);
    }
    json_object_foreach(pair->target_columns, name, column) {
        const int index = table_column_index(pair->plan->target, name);
        if (kind == DIFFERENCE_CHANGED && !tree_bool(column, "generated") &&
            (index < 0 || !pair_is_compared(pair->plan, (size_t)index)))
            sql_format(&work->kept, ", %I", name);
    }
    buffer_add(&work->written, work->kept.data, work->kept.size);
}

Mender *mender_new(const Pair *pair, LoadStamp stamp, const char *scratch_folder)
{
    Mender *mender = memory_zeroed(1, sizeof *mender);
    mender->pair = pair;
    mender->scratch_folder = scratch_folder;
    list_columns(pair, &stamp, DIFFERENCE_MISSING, &mender->work[DIFFERENCE_MISSING]);
    list_columns(pair, &stamp, DIFFERENCE_CHANGED, &mender->work[DIFFERENCE_CHANGED]);
    return mender;
}

static void clear_batch(Work *work)
{
    buffer_free(&work->source_ctids);
    buffer_free(&work->target_ctids);
    buffer_free(&work->target_places);
    work->count = 0;
}

void mender_free(Mender *mender)
{
    for (DifferenceKind kind = 0; mender && kind < DIFFERENCE_KIND_COUNT; kind++) {
        Work *work = &mender->work[kind];
        clear_batch(work);
        buffer_free(&work->fetched);
        buffer_free(&work->kept);
        buffer_free(&work->written);
        file_close(&work->spool);
    }
    free(mender);
}

static const char *as_array(Buffer *items)
{
    items->data[0] = '{';
    buffer_add_char(items, '}');
    return buffer_text(items);
}

/* Frees the statement. The result has a row for each of the batch's, in its order, and values from its second field. */
static PGresult *query_batch(const Side *side, char *sql, PgParameters parameters, int count, Error *error)
{
    PGresult *result = pg_query(side->connection, sql, parameters, error);
    free(sql);
    if (!result || PQntuples(result) == count)
        return result;
    PQclear(result);
    error_set(error, ERROR_FAILED, "Look for a trigger or rule on the table that is enabled for replicas.",
              "the %s did not give up all the rows that differ", side->name);
    return NULL;
}

static PGresult *fetch_rows(const Side *source, Work *work, Error *error)
{
    return query_batch(
        source,
        string_format("select array_position($1::tid[], ctid)%s from %s where ctid = any ($1) order by 1",
                      buffer_text(&work->fetched), source->relation),
        PG_PARAMETERS(as_array(&work->source_ctids)), work->count, error);
}

static PGresult *delete_rows(const Side *target, Work *work, Error *error)
{
    const char *const arrays[] = {as_array(&work->target_ctids), as_array(&work->target_places)};
    return query_batch(target,
                       string_format("with gone as (delete from %s where ctid = any ($1::tid[]) and " PLACE
                                     " = any ($2::text[]) returning array_position($2, " PLACE ")%s)"
                                     " select * from gone order by 1",
                                     target->relation, buffer_text(&work->kept)),
                       (PgParameters){arrays, LENGTH_OF(arrays)}, work->count, error);
}

static void add_fields(Buffer *lines, const PGresult *result, int row, size_t *count)
{
    for (int field = 1; field < PQnfields(result); field++) {
        const char *text = pg_text(result, row, field);
        buffer_add_text(lines, (*count)++ > 0 ? "\t" : "");
        if (text)
            sql_add_copy_field(lines, text, strlen(text));
        else
            buffer_add_text(lines, "\\N");
    }
}

/* kept may be NULL. */
static bool spool_rows(const Mender *mender, Work *work, const PGresult *fetched, const PGresult *kept, Error *error)
{
    Buffer lines = {0};
    for (int row = 0; row < work->count; row++) {
        size_t count = 0;
        add_fields(&lines, fetched, row, &count);
        add_fields(&lines, kept, row, &count);
        buffer_add_char(&lines, '\n');
    }
    const bool spooled = (work->spool_size > 0 || file_open_scratch(&work->spool, mender->scratch_folder, error)) &&
                         file_write_at(&work->spool, lines.data, lines.size, work->spool_size, error);
    work->spool_size += lines.size;
    buffer_free(&lines);
    return spooled;
}

static bool run_batch(const Mender *mender, Work *work, Error *error)
{
    PGresult *kept = NULL;
    PGresult *fetched = NULL;
    bool done = true;
    if (work->target_ctids.size > 0) {
        kept = delete_rows(&mender->pair->sides[SIDE_TARGET], work, error);
        done = kept != NULL;
    }
    if (done && work->source_ctids.size > 0) {
        fetched = fetch_rows(&mender->pair->sides[SIDE_SOURCE], work, error);
        done = fetched && spool_rows(mender, work, fetched, kept, error);
    }
    PQclear(kept);
    PQclear(fetched);
    clear_batch(work);
    return done;
}

bool mender_add(Mender *mender, const Difference *difference, Error *error)
{
    Work *work = &mender->work[difference->kind];
    if (difference->source_ctid)
        buffer_format(&work->source_ctids, ",\"%s\"", difference->source_ctid);
    if (difference->target_ctid) {
        buffer_format(&work->target_ctids, ",\"%s\"", difference->target_ctid);
        buffer_format(&work->target_places, ",\"%s%s\"", difference->target_tableoid, difference->target_ctid);
    }
    return ++work->count < BATCH_ROWS || run_batch(mender, work, error);
}

static bool send_spool(PGconn *target, const Work *work, Error *error)
{
    char *chunk = memory_alloc(COPY_CHUNK);
    bool sent = true;
    for (uint64_t offset = 0; sent && offset < work->spool_size; offset += COPY_CHUNK) {
        const size_t size = work->spool_size - offset < COPY_CHUNK ? work->spool_size - offset : COPY_CHUNK;
        sent = file_read_exact(&work->spool, chunk, size, offset, error) &&
               (PQputCopyData(target, chunk, (int)size) == 1 || pg_error(target, NULL, error));
    }
    free(chunk);
    return sent && (PQputCopyEnd(target, NULL) == 1 || pg_error(target, NULL, error));
}

static bool insert_rows(const Pair *pair, Work *work, Error *error)
{
    PGconn *target = pair->sides[SIDE_TARGET].connection;
    Buffer sql = {0};
    sql_format(&sql, "copy %I.%I", pair->plan->target->schema, pair->plan->target->name);
    if (work->written.size > 0)
        buffer_format(&sql, " (%s)", buffer_text(&work->written) + strlen(", "));
    buffer_add_text(&sql, " from stdin");
    const bool inserted = pg_expect(target, PQexec(target, buffer_text(&sql)), PGRES_COPY_IN, error) &&
                          send_spool(target, work, error) &&
                          pg_expect(target, PQgetResult(target), PGRES_COMMAND_OK, error);
    if (inserted)
        PQclear(PQgetResult(target));
    buffer_free(&sql);
    return inserted;
}

bool mender_finish(Mender *mender, Error *error)
{
    for (DifferenceKind kind = 0; kind < DIFFERENCE_KIND_COUNT; kind++) {
        if (!run_batch(mender, &mender->work[kind], error))
            return false;
    }
    for (DifferenceKind kind = 0; kind < DIFFERENCE_KIND_COUNT; kind++) {
        if (mender->work[kind].spool_size > 0 && !insert_rows(mender->pair, &mender->work[kind], error))
            return false;
    }
    return true;
}
