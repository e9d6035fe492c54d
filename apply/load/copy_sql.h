/* The two COPY statements that move one table. */
#pragma once

#include "apply/load/load.h"

/* A run of a table's pages. An end of 0 is the table's. */
typedef struct {
    uint32_t first;
    uint32_t end;
} PageRange;

typedef struct {
    const char *from_source;
    const char *to_target;
} CopyStatements;

/* freeze is for a table that is emptied in the same transaction. The text is in the load's arena. */
CopyStatements copy_statements(Load *load, const LoadTable *table, PageRange pages, bool freeze);
