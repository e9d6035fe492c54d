/* mode = history: turns each change into an insert into its table's history table (../history.h). */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/queue/entry.h"

enum {
    HISTORY_COLUMN_COUNT = 8
};

/* A zeroed HistoryRows is valid. */
typedef struct {
    Map tables; /* by oid */
    uint64_t seq;
    Entry insert;
    Value row[HISTORY_COLUMN_COUNT];
    Arena arena;
} HistoryRows;

/* entry is a row of `table`, or a truncate of it. The result is borrowed until the next call; NULL on failure. */
MUST_CHECK const Entry *history_rows_convert(HistoryRows *rows, const Entry *entry, const Table *table, Error *error);
/* At each BEGIN. */
void history_rows_begin(HistoryRows *rows);
void history_rows_free(HistoryRows *rows);
