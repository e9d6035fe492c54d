#include "apply/postgres/books/restore_points.h"

#include "apply/postgres/books/books.h"
#include "common/pg/rows.h"

static bool read_point(PGconn *target, const ApplySettings *settings, Scn scn, RestorePoint *point, Error *error)
{
    Progress progress;
    if (!books_expect_entry(target, settings, &progress, error))
        return false;
    PGresult *result = pg_query(target,
                                "SELECT scn, (extract(epoch FROM commit_time) * 1000000)::bigint, target_lsn,"
                                " (extract(epoch FROM target_time) * 1000000)::bigint FROM placer.restore_point"
                                " WHERE apply = $1 AND scn <= $2 ORDER BY scn DESC LIMIT 1",
                                PG_PARAMETERS(settings->id.text, scn_text(scn).text), error);
    if (!result)
        return false;
    const bool found = PQntuples(result) == 1;
    if (found)
        *point = (RestorePoint){pg_scn(result, 0, 0), pg_int(result, 0, 1), pg_scn(result, 0, 2), pg_int(result, 0, 3)};
    PQclear(result);
    return found || error_set(error, ERROR_FAILED,
                              "Points start once the first load has caught up, and are kept for `keep_records`.",
                              "the target has no restore point at or before %s", scn_text(scn).text);
}

bool restore_point_find(const ApplySettings *settings, Scn scn, RestorePoint *point, Error *error)
{
    PGconn *target;
    const bool found = target_connect(settings, &target, error) && read_point(target, settings, scn, point, error);
    PQfinish(target);
    return found;
}
