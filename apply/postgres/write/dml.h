/* The text of the statements that write rows. Each touches exactly as many rows as it was given, unless there is a
 * conflict. A set's rows must be alike, and its table needs a unique key or else whole old rows and no partitions. */
#pragma once

#include "apply/postgres/write/statement.h"

typedef void Dml(Statement *statement);

void dml_insert(Statement *statement); /* one row */
/* It finds no row whose GENERATED ALWAYS identity would have to change. */
void dml_update(Statement *statement);
/* An update of one row as a delete and an insert, which can set any identity column. */
void dml_replace(Statement *statement);
void dml_delete(Statement *statement);
void dml_select(Statement *statement);

Dml *dml_for(EntryKind kind);
bool dml_rows_alike(const Table *table, const RowPair *left, const RowPair *right);

/* Parts, for statements of other kinds. */
/* The columns that apply writes, between commas. */
void dml_add_names(Buffer *sql, const Table *table, const TargetTable *target);
/* t's column, as its base type. */
void dml_add_column(Statement *statement, size_t column);
/* The known values of one side, and the same columns of t, as two texts with an operator between them. */
void dml_add_comparison(Statement *statement, Side side, const char *comparison);
void dml_add_where(Statement *statement);
