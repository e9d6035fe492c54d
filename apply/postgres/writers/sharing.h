/* Keeps an apply's truncates, rewrites and DDL away from what other writers have put into a table. It touches only this
 * source's rows, or stops the apply until `placer accept`. docs/topologies.md has the cases. */
#pragma once

#include "apply/postgres/writers/writers.h"
#include "common/base/map.h"

/* A table that keeps its rows through a rewrite. The rows that follow update them by key. */
typedef struct {
    const Table *table; /* as it was before */
    const char *other;  /* its other writer, for messages */
    bool in_loop;
    bool is_contested; /* others may have changed this source's rows, which are therefore checked and not replaced */
    bool is_accepted;  /* rows that do not fit are passed over */
    bool has_added;
    bool has_retyped;
    bool has_new_keys;                 /* perhaps, so a row that is found by its key may be another one */
    bool added[TABLE_MAX_COLUMNS + 1]; /* by the source's column number */
    bool retyped[TABLE_MAX_COLUMNS + 1];
    uint64_t rows; /* that have followed */
    Arena arena;
} Rewrite;

typedef struct {
    const ApplySettings *settings;
    DdlSettings ddl;
    Loop loop;
    Map rewrites;     /* of the open transaction, by the source's oid */
    Map refilled;     /* likewise: extensions' tables that it makes, and that another source has filled already */
    Scn commit_scn;   /* of that transaction */
    bool has_emptied; /* it has emptied a table in a loop, as accepted */
    bool has_stopped; /* the last failure was such a stop, which is no matter for the error queue */
    Entry entry;
    const Table **tables;
    size_t capacity;
    json_t *detail;
} Sharing;

void sharing_close(Sharing *sharing);

/* Takes an ENTRY_TRUNCATE, ENTRY_EMPTY or ENTRY_DDL in the open transaction. What is left to do of it is borrowed until
 * the next call; NULL on failure. */
MUST_CHECK const Entry *sharing_begin_entry(Sharing *sharing, PGconn *target, const Entry *entry, Error *error);
/* After that has been done. Takes the entry as it came. */
MUST_CHECK bool sharing_end_entry(Sharing *sharing, PGconn *target, const Entry *entry, Error *error);
/* Before the commit. */
MUST_CHECK bool sharing_finish(Sharing *sharing, PGconn *target, Error *error);
/* After a rollback. */
void sharing_forget(Sharing *sharing);
/* Stops at a rewrite whose row does not fit the target's. Returns true only if that was accepted. */
MUST_CHECK bool sharing_refuse_rewrite(Sharing *sharing, const Rewrite *rewrite, Error *error);
