#include "common/pg/rows.h"

#include "common/pg/oids.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static json_t *field_tree(const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column))
        return json_null();
    switch (PQftype(result, column)) {
    case BOOL_OID:
        return json_boolean(pg_bool(result, row, column));
    case INT8_OID:
    case INT2_OID:
    case INT4_OID:
        return json_integer(pg_int(result, row, column));
    default:
        return tree_string(PQgetvalue(result, row, column));
    }
}

bool pg_query_rows(PGconn *connection, const char *sql, PgParameters parameters, json_t **rows, Error *error)
{
    *rows = NULL;
    PGresult *result = pg_query(connection, sql, parameters, error);
    if (!result)
        return false;
    *rows = json_array();
    for (int row = 0; row < PQntuples(result); row++) {
        json_t *object = json_object();
        for (int column = 0; column < PQnfields(result); column++)
            tree_set(object, PQfname(result, column), field_tree(result, row, column));
        json_array_append_new(*rows, object);
    }
    PQclear(result);
    return true;
}

const char *pg_text(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : PQgetvalue(result, row, column);
}

Scn pg_scn(const PGresult *result, int row, int column)
{
    Scn scn = 0;
    return scn_parse(PQgetvalue(result, row, column), &scn) ? scn : 0;
}

uint64_t pg_u64(const PGresult *result, int row, int column)
{
    return strtoull(PQgetvalue(result, row, column), NULL, 10);
}

ShortText pg_number(uint64_t value)
{
    ShortText text;
    snprintf(text.text, sizeof text.text, "%" PRIu64, value);
    return text;
}
