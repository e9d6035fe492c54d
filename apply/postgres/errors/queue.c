#include "apply/postgres/errors/queue.h"

#include "apply/postgres/books/progress.h"
#include "common/pg/rows.h"
#include "common/queue/decoder.h"
#include "common/queue/encoder.h"

#include <limits.h>
#include <stdlib.h>

#define IS_VOID \
    "(state = 'stopped' AND EXISTS (SELECT FROM placer.progress p WHERE p.apply = e.apply" \
    " AND commit_scn BETWEEN ahead_from AND scn))"
#define AS_UTC(column) "to_char(" column ", 'YYYY-MM-DD\"T\"HH24:MI:SS.US\"Z\"') AS " column

typedef struct {
    PGconn *target;
    const char *apply;
    const char *id;
    uint64_t parts;
} Store;

static bool store_block(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)ends_at_commit;
    Store *store = context;
    if (size > INT_MAX)
        return error_set(error, ERROR_UNSUPPORTED, NULL, "a row of %s is too large to store", size_text(size).text);
    const ShortText part = pg_number(store->parts++);
    PGresult *result = PQexecParams(store->target, "INSERT INTO placer.error_data VALUES ($1, $2, $3, $4)", 4, NULL,
                                    (const char *const[]){store->apply, store->id, part.text, (const char *)block},
                                    (const int[]){0, 0, 0, (int)size}, (const int[]){0, 0, 0, 1}, 0);
    const bool stored = PQresultStatus(result) == PGRES_COMMAND_OK || pg_error(store->target, result, error);
    PQclear(result);
    return stored;
}

static bool encode_changes(Encoder *encoder, NextChange *next, void *context, uint64_t *count, Error *error)
{
    for (const Entry *entry; next(context, &entry, error); ++*count) {
        if (!entry)
            return true;
        if (!encoder_add(encoder, entry, error))
            return false;
    }
    return false;
}

static bool store_changes(Store *store, const Transaction *transaction, NextChange *next, void *context, Error *error)
{
    Encoder *encoder = encoder_new(store_block, store);
    uint64_t count = 0;
    const bool stored = encoder_add(encoder, &(Entry){.kind = ENTRY_BEGIN, .transaction = transaction}, error) &&
                        encode_changes(encoder, next, context, &count, error) &&
                        encoder_add(encoder, &(Entry){.kind = ENTRY_COMMIT, .transaction = transaction}, error) &&
                        encoder_flush(encoder, error) &&
                        pg_run(store->target, "UPDATE placer.error SET changes = $3 WHERE apply = $1 AND id = $2",
                               PG_PARAMETERS(store->apply, store->id, pg_number(count).text), error);
    encoder_free(encoder);
    return stored;
}

/* A message can quote a name that the target's encoding lacks. The caller frees it. */
static char *storable_text(const PGconn *target, const char *text)
{
    const bool unicode = text_equal(PQparameterStatus(target, "server_encoding"), "UTF8");
    Buffer out = {0};
    text_add_printable(&out, text);
    for (size_t at = 0; !unicode && at < out.size; at++)
        out.data[at] = out.data[at] < 0x80 ? out.data[at] : '?';
    return buffer_release(&out);
}

bool error_queue_note_attempt(PGconn *target, const char *apply, const char *id, const Error *cause, Error *error)
{
    char *whole = string_format("%s%s%s", cause->message, cause->verbatim[0] ? ": " : "", cause->verbatim);
    char *message = storable_text(target, whole);
    char *hint = storable_text(target, cause->verbatim[0] ? "" : cause->hint);
    free(whole);
    const bool noted = pg_run(target,
                              "UPDATE placer.error SET attempts = attempts + 1, failed_at = now(), message = $3,"
                              " hint = nullif($4, '') WHERE apply = $1 AND id = $2",
                              PG_PARAMETERS(apply, id, message, hint), error);
    free(message);
    free(hint);
    return noted;
}

/* Gives the entry's id, and whether it is new. It looks first, so that another attempt uses up no id. */
static PGresult *enter(PGconn *target, const ApplySettings *settings, const Transaction *transaction, Error *error)
{
    return pg_query(
        target,
        "WITH known AS (UPDATE placer.error SET state = $5 WHERE apply = $1 AND commit_scn = $2 RETURNING id),"
        " made AS (INSERT INTO placer.error (apply, commit_scn, xid, commit_time, state, message, attempts)"
        "  SELECT $1, $2, $3::int8, $4::timestamptz, $5, '', 0 WHERE NOT EXISTS (SELECT FROM known) RETURNING id)"
        " SELECT id, false FROM known UNION ALL SELECT id, true FROM made",
        PG_PARAMETERS(settings->id.text, scn_text(transaction->commit_scn).text, pg_number(transaction->xid).text,
                      timestamp_text(transaction->commit_time).text, settings->queue_errors ? "queued" : "stopped"),
        error);
}

bool error_queue_add(Session *session, const ApplySettings *settings, const Transaction *transaction, NextChange *next,
                     void *context, const Error *cause, Error *error)
{
    const char *apply = settings->id.text;
    const Point end = point_of(transaction);
    const bool begun = settings->queue_errors ? progress_begin(session, apply, &end, "", error)
                                              : progress_begin_aside(session, apply, "", error);
    PGresult *entered =
        begun && session_wait(session, error) ? enter(session->connection, settings, transaction, error) : NULL;
    if (!entered)
        return false;
    Store store = {session->connection, apply, pg_text(entered, 0, 0), 0};
    const bool added = error_queue_note_attempt(store.target, apply, store.id, cause, error) &&
                       (!pg_bool(entered, 0, 1) || store_changes(&store, transaction, next, context, error)) &&
                       session_commit(session, error);
    PQclear(entered);
    return added;
}

bool error_queue_drop_void(PGconn *target, const char *apply, bool *stopped, Error *error)
{
    char *remaining;
    const bool dropped =
        pg_query_value(target,
                       "WITH gone AS (DELETE FROM placer.error e WHERE apply = $1 AND " IS_VOID " RETURNING id),"
                       " data AS (DELETE FROM placer.error_data WHERE apply = $1 AND id IN (SELECT id FROM gone))"
                       " SELECT id FROM placer.error e WHERE apply = $1 AND state = 'stopped' AND NOT " IS_VOID,
                       PG_PARAMETERS(apply), &remaining, error);
    *stopped = remaining != NULL;
    free(remaining);
    return dropped;
}

bool error_queue_list(PGconn *target, const char *apply, const char *id, json_t **list, Error *error)
{
    return pg_query_rows(target,
                         "SELECT id, state, commit_scn, " AS_UTC("commit_time") ", xid, changes, attempts, " AS_UTC(
                             "failed_at") ", message, hint FROM placer.error e"
                                          " WHERE apply = $1 AND id = coalesce($2, id) AND NOT " IS_VOID
                                          " ORDER BY commit_scn",
                         PG_PARAMETERS(apply, id), list, error);
}

bool error_queue_remove(PGconn *target, const char *apply, const char *id, Error *error)
{
    return pg_run(target,
                  "WITH gone AS (DELETE FROM placer.error WHERE apply = $1 AND id = $2 RETURNING state, commit_scn),"
                  " data AS (DELETE FROM placer.error_data WHERE apply = $1 AND id = $2)"
                  " INSERT INTO placer.progress (apply, ahead_from, scn, timeline)"
                  " SELECT $1, commit_scn, commit_scn, 0 FROM gone WHERE state = 'stopped'",
                  PG_PARAMETERS(apply, id), error);
}

static bool visit_block(Decoder *decoder, const PGresult *result, EntryVisitor *visit, void *context, Error *error)
{
    if (!decoder_feed(decoder, (const uint8_t *)PQgetvalue(result, 0, 0), (size_t)PQgetlength(result, 0, 0), error))
        return false;
    for (const Entry *entry; decoder_next(decoder, &entry, error);) {
        if (!entry)
            return true;
        if (!visit(context, entry, error))
            return false;
    }
    return false;
}

bool error_queue_read(PGconn *target, const char *apply, const char *id, EntryVisitor *visit, void *context,
                      Error *error)
{
    Decoder *decoder = decoder_new();
    bool going = true;
    for (uint64_t part = 0; going && (!decoder_last_commit(decoder) || decoder_in_transaction(decoder)); part++) {
        PGresult *result =
            PQexecParams(target, "SELECT bytes FROM placer.error_data WHERE apply = $1 AND id = $2 AND part = $3", 3,
                         NULL, (const char *const[]){apply, id, pg_number(part).text}, NULL, NULL, 1);
        if (PQresultStatus(result) != PGRES_TUPLES_OK)
            going = pg_error(target, result, error);
        else if (PQntuples(result) == 0)
            going = error_set(error, ERROR_CORRUPT, NULL, "placer.error_data lacks a part of the transaction");
        else
            going = visit_block(decoder, result, visit, context, error);
        PQclear(result);
    }
    decoder_free(decoder);
    return going;
}
