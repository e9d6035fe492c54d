#include "apply/postgres/books/not_carried.h"

#include "common/pg/rows.h"

bool not_carried_list(PGconn *target, const char *apply, json_t **list, Error *error)
{
    return pg_query_rows(target,
                         "SELECT object, reason, remedy FROM placer.not_carried WHERE apply = $1 ORDER BY object",
                         PG_PARAMETERS(apply), list, error);
}
