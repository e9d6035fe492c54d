/* The net effect of a run of changes, for each key. It still proves all that the changes would have proved one by one:
 * that an inserted key was free, that an updated or deleted row was there, and that its old values were right.
 * In a table with no key, equal rows are interchangeable, so a change follows any that left its old row. */
#pragma once

#include "apply/postgres/write/statement.h"

typedef struct NetRow NetRow;

struct NetRow {
    NetRow *next;
    NetRow *twin;    /* with no key: an earlier row that ends with the same hash */
    RowPair pair;    /* how the first change found the row, and what the last left: new_row is NULL after a delete */
    bool existed;    /* before the first change */
    bool reinserted; /* it existed, was deleted, and was inserted again */
};

typedef struct NetTable NetTable;

struct NetTable {
    NetTable *next;
    const Table *table;
    const TargetTable *target;
    NetRow *first;
    NetRow **last;
    Map by_key;
};

/* A zeroed Net is empty and valid. It borrows the changes' rows. */
typedef struct {
    NetTable *first;
    NetTable *last;
    Map by_oid;
    Arena arena;
} Net;

NEVER_NULL NetTable *net_table(Net *net, const Table *table, const TargetTable *target);
/* False if the change cannot be merged. Then write what the table has, empty it, and write the change by itself. */
bool net_add(Net *net, NetTable *table, const Change *change);
void net_table_empty(NetTable *table);
void net_empty(Net *net);
void net_free(Net *net);
