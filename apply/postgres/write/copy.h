/* Inserts rows with COPY: in binary as far as every value has such a form, and the rest as text. */
#pragma once

#include "apply/postgres/write/statement.h"

/* Whether there are enough rows to be worth it, and COPY can take every value. */
bool copy_suits(const Table *table, const TargetTable *target, const RowPair *rows, size_t count);
MUST_CHECK bool copy_rows(const Table *table, const TargetTable *target, const RowPair *rows, size_t count,
                          Session *session, Error *error);
