#include "apply/postgres/books/conflicts.h"

#include "common/pg/rows.h"

#include <stdlib.h>

bool conflicts_record(Session *session, const char *apply, const Resolution *resolution, Error *error)
{
    static const char RECORD[] =
        "WITH counted AS (INSERT INTO placer.conflict_count AS c VALUES ($1, $4, $5, $7, $8, 1)"
        " ON CONFLICT (apply, schema_name, table_name, kind, resolver) DO UPDATE SET total = c.total + 1)"
        " INSERT INTO placer.conflict (apply, commit_scn, xid, schema_name, table_name, operation, kind, resolver,"
        " outcome, old_row, new_row, target_row) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
    const Change *change = resolution->change;
    RowsJson rows;
    const bool recorded =
        change_to_json(change, &rows, error) &&
        session_send(session, RECORD,
                     PG_PARAMETERS(apply, scn_text(change->transaction->commit_scn).text,
                                   pg_number(change->transaction->xid).text, change->table->schema, change->table->name,
                                   entry_kind_name(change->kind), resolution->kind, resolution->resolver,
                                   resolution->outcome, rows.old_row, rows.new_row, resolution->target_row),
                     1, error);
    rows_json_free(&rows);
    return recorded;
}

bool conflicts_note_time(Session *session, const char *apply, Timestamp commit_time, Error *error)
{
    return session_send(session,
                        "INSERT INTO placer.origin_time VALUES (pg_current_xact_id()::xid::text::int8, $1, $2, now())"
                        " ON CONFLICT (xid) DO UPDATE SET apply = $1, commit_time = $2, noted_at = now()",
                        PG_PARAMETERS(apply, timestamp_text(commit_time).text), 1, error);
}

bool conflicts_note_savepoint(Session *session, Error *error)
{
    return session_send(
        session,
        "WITH top AS (UPDATE placer.origin_time SET apply = apply"
        "  WHERE xid = pg_current_xact_id()::xid::text::int8 RETURNING xmin::text::int8 AS own, *)"
        " INSERT INTO placer.origin_time SELECT own, apply, commit_time, noted_at FROM top ON CONFLICT"
        " (xid) DO UPDATE SET (apply, commit_time, noted_at) = (excluded.apply, excluded.commit_time, now())",
        PG_NO_PARAMETERS, 1, error);
}

bool conflicts_check_times_kept(PGconn *target, Error *error)
{
    char *setting;
    if (!pg_query_value(target, "SHOW track_commit_timestamp", PG_NO_PARAMETERS, &setting, error))
        return false;
    const bool kept = text_equal(setting, "on");
    free(setting);
    return kept || error_set(error, ERROR_CONFIG, "Set track_commit_timestamp = on there, and restart that server.",
                             "the resolver `latest` needs commit times, which the target does not keep");
}
