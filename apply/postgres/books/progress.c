#include "apply/postgres/books/progress.h"

#include "common/pg/attempt.h"
#include "common/pg/rows.h"

#include <stdlib.h>

#define POSITION_ROW "apply = $1 AND ahead_from = '0/0'"

static bool begin(Session *session, Error *error)
{
    return session_send(session, "BEGIN", PG_NO_PARAMETERS, ANY_ROWS, error);
}

static bool advance(Session *session, const char *apply, const Point *end, const char *tag, int64_t rows, Error *error)
{
    return session_send(session,
                        "UPDATE placer.progress SET scn = $2, timeline = $3, commit_time = $4, tag = $5"
                        " WHERE " POSITION_ROW " AND scn < $2",
                        PG_PARAMETERS(apply, scn_text(end->position.scn).text, pg_number(end->position.timeline).text,
                                      end->commit_time ? timestamp_text(end->commit_time).text : NULL, tag),
                        rows, error);
}

bool progress_begin(Session *session, const char *apply, const Point *end, const char *tag, Error *error)
{
    return begin(session, error) && advance(session, apply, end, tag, 1, error);
}

bool progress_begin_ahead(Session *session, const char *apply, Scn first, const Point *end, const char *tag,
                          Error *error)
{
    return begin(session, error) &&
           session_send(
               session,
               "INSERT INTO placer.progress (apply, ahead_from, scn, timeline, tag) VALUES ($1, $2, $3, $4, $5)",
               PG_PARAMETERS(apply, scn_text(first).text, scn_text(end->position.scn).text,
                             pg_number(end->position.timeline).text, tag),
               1, error);
}

bool progress_begin_aside(Session *session, const char *apply, const char *tag, Error *error)
{
    return begin(session, error) && session_send(session, "UPDATE placer.progress SET tag = $2 WHERE " POSITION_ROW,
                                                 PG_PARAMETERS(apply, tag), 1, error);
}

/* NULL on a server that does not tell it. */
static bool read_own_position(Session *session, char **position, Error *error)
{
    if (session->hides_position)
        return true;
    const bool asked = session_wait(session, error) &&
                       pg_attempt_value(session->connection, "SELECT pg_current_wal_insert_lsn()", position, error);
    session->hides_position = asked && !*position;
    return asked;
}

static bool note_restore_point(Session *session, const char *apply, const char *position, Error *error)
{
    return session_send(session,
                        "INSERT INTO placer.restore_point SELECT apply, scn, commit_time, $2"
                        " FROM placer.progress p WHERE " POSITION_ROW
                        " AND NOT EXISTS (SELECT FROM placer.progress WHERE apply = $1 AND scn > p.scn)"
                        " ON CONFLICT DO NOTHING",
                        PG_PARAMETERS(apply, position ? position : "0/0"), ANY_ROWS, error);
}

/* Only a transaction that writes waits for its flush, hence flushed_at. */
static bool begin_flush(Session *session, const char *apply, const Point *done, Error *error)
{
    return begin(session, error) &&
           session_send(session, "SET LOCAL synchronous_commit = on", PG_NO_PARAMETERS, ANY_ROWS, error) &&
           advance(session, apply, done, "", ANY_ROWS, error) &&
           session_send(session, "DELETE FROM placer.progress WHERE apply = $1 AND ahead_from > '0/0' AND scn <= $2",
                        PG_PARAMETERS(apply, scn_text(done->position.scn).text), ANY_ROWS, error) &&
           session_send(session, "UPDATE placer.apply SET flushed_at = now(), system_id = $2 WHERE apply = $1",
                        PG_PARAMETERS(apply, pg_number(done->position.system_id).text), 1, error);
}

bool progress_flush(Session *session, const char *apply, const Point *done, bool exact, Error *error)
{
    char *position = NULL;
    const bool flushed =
        (!exact || read_own_position(session, &position, error)) && begin_flush(session, apply, done, error) &&
        (!exact || note_restore_point(session, apply, position, error)) && session_commit(session, error);
    free(position);
    return flushed;
}

bool progress_expire_records(Session *session, const ApplySettings *settings, Error *error)
{
#define TOO_OLD " < now() - $2::float8 * interval '1 ms'"
    static const char *const DELETES[] = {
        "DELETE FROM placer.conflict WHERE apply = $1 AND resolved_at" TOO_OLD,
        "DELETE FROM placer.origin_time WHERE apply = $1 AND noted_at" TOO_OLD,
        "DELETE FROM placer.restore_point WHERE apply = $1 AND target_time" TOO_OLD
        " AND scn < (SELECT max(scn) FROM placer.restore_point WHERE apply = $1)",
    };
    /* Without `latest`, only echoes need them. The first of those may be a while in coming. */
    if (settings->notes_writes && !settings->uses_latest &&
        !session_send(session,
                      "DELETE FROM placer.origin_time WHERE apply = $1 AND noted_at < now() - interval '1 hour'"
                      " AND (SELECT NOT source_is_target FROM placer.apply WHERE apply = $1)",
                      PG_PARAMETERS(settings->id.text), ANY_ROWS, error))
        return false;
    const ShortText keep_ms = pg_number((uint64_t)settings->keep_records_ms);
    for (size_t at = 0; at < LENGTH_OF(DELETES); at++) {
        if (!session_send(session, DELETES[at], PG_PARAMETERS(settings->id.text, keep_ms.text), ANY_ROWS, error))
            return false;
    }
    return session_wait(session, error);
}

bool progress_load_ahead(PGconn *target, const char *apply, ScnRange **ranges, size_t *count, Error *error)
{
    PGresult *result = pg_query(
        target, "SELECT ahead_from, scn FROM placer.progress WHERE apply = $1 AND ahead_from > '0/0' ORDER BY 1",
        PG_PARAMETERS(apply), error);
    if (!result)
        return false;
    *count = (size_t)PQntuples(result);
    *ranges = memory_zeroed(*count, sizeof **ranges);
    for (int row = 0; row < PQntuples(result); row++)
        (*ranges)[row] = (ScnRange){pg_scn(result, row, 0), pg_scn(result, row, 1)};
    PQclear(result);
    return true;
}
