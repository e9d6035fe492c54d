#include "apply/postgres/books/not_carried.h"

#include "common/pg/rows.h"

bool not_carried_add(PGconn *target, const char *apply, const char *object, const char *reason, const char *remedy,
                     Error *error)
{
    return pg_run(target,
                  "INSERT INTO placer.not_carried (apply, object, reason, remedy) VALUES ($1, $2, $3, $4)"
                  " ON CONFLICT (apply, md5(object)) DO UPDATE SET reason = $3, remedy = $4, noted_at = DEFAULT",
                  PG_PARAMETERS(apply, object, reason, remedy), error);
}

bool not_carried_clear(PGconn *target, const char *apply, const char *object, Error *error)
{
    if (!object)
        return pg_run(target, "DELETE FROM placer.not_carried WHERE apply = $1", PG_PARAMETERS(apply), error);
    return pg_run(target, "DELETE FROM placer.not_carried WHERE apply = $1 AND md5(object) = md5($2::text)",
                  PG_PARAMETERS(apply, object), error);
}

bool not_carried_list(PGconn *target, const char *apply, json_t **list, Error *error)
{
    return pg_query_rows(target,
                         "SELECT object, reason, remedy FROM placer.not_carried WHERE apply = $1 ORDER BY object",
                         PG_PARAMETERS(apply), list, error);
}
