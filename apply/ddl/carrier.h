/* Runs statements that change a target's structure. Most may be refused without harm to the rows, so each is tried
 * under a savepoint, and what stays refused is put on the target's list of what was not carried.
 *
 * Failure is sticky: once `failed` is set, every call does nothing and every query is empty. Test it at the end. Text
 * that these functions return lives until carrier_free(). */
#pragma once

#include "apply/ddl/applier.h"
#include "apply/ddl/code_check.h"
#include "common/base/arena.h"

typedef struct {
    const char *state; /* SQLSTATE */
    const char *message;
} Refusal;

typedef struct {
    PGconn *connection;
    const DdlSettings *settings;
    Error *error;
    bool failed;
    Refusal refusal; /* of the last try that returned false */
    Arena arena;
    CodeChecker checker;
} Carrier;

typedef struct {
    const char **cells; /* row by row; NULL for SQL's null */
    size_t count;
    size_t width;
} Rows;

/* Returns !failed. */
MUST_CHECK bool carrier_free(Carrier *carrier);

/* sql_format()'s directives. */
NEVER_NULL const char *carrier_sql(Carrier *carrier, const char *format, ...);
/* Moves a buffer's text into the carrier, and frees the buffer. */
NEVER_NULL const char *carrier_keep(Carrier *carrier, Buffer *text);
/* "schema"."name" of a definition or a reference to one. */
NEVER_NULL const char *carrier_name(Carrier *carrier, const json_t *tree);

void carrier_run(Carrier *carrier, const char *sql);
Rows carrier_query(Carrier *carrier, const char *sql, PgParameters parameters);
/* The first cell; NULL if there is none. */
const char *carrier_value(Carrier *carrier, const char *sql, PgParameters parameters);
/* Runs each statement that a query returns, and stops at none that is refused. */
void carrier_try_each(Carrier *carrier, const char *query, PgParameters parameters);

/* These set `failed` if running the statements, or using the table, would run an untrusted role's code
 * (code_check.h). Only in a transaction does that stay so. */
void carrier_check_code(Carrier *carrier, const char *sql);
void carrier_check_table(Carrier *carrier, const Table *table, CodeUse use);

/* False if the target refuses it, which leaves the transaction usable. A passing fault sets `failed`, and so does
 * carrier_check_code(), which comes first. */
bool carrier_try(Carrier *carrier, const char *sql);
/* The same, but an object that is already there counts as made. */
bool carrier_try_create(Carrier *carrier, const char *sql);
bool carrier_refused_with(const Carrier *carrier, const char *state);
/* Whether the last try was refused because its object is already there. */
bool carrier_met_duplicate(const Carrier *carrier);
/* Makes the last refusal the carrier's failure. label is the object: "table public.orders". */
void carrier_give_up(Carrier *carrier, const char *label);

/* Removes a table's own rows. */
void carrier_empty_table(Carrier *carrier, const char *table);

static inline const char *rows_cell(const Rows *rows, size_t row, size_t column)
{
    return rows->cells[row * rows->width + column];
}
