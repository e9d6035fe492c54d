/* Query results as trees, and numbers as parameters. */
#pragma once

#include "common/base/text.h"
#include "common/json/tree.h"
#include "common/pg/connection.h"

/* An array, which the caller owns, with an object for each row. Booleans and integers keep their type. */
MUST_CHECK bool pg_query_rows(PGconn *connection, const char *sql, PgParameters parameters, json_t **rows,
                              Error *error);
/* NULL for SQL's null. */
const char *pg_text(const PGresult *result, int row, int column);
/* 0 for SQL's null. */
Scn pg_scn(const PGresult *result, int row, int column);
uint64_t pg_u64(const PGresult *result, int row, int column);

ShortText pg_number(uint64_t value);
