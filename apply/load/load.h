/* One run of a load, shared by its phases. For this folder only. */
#pragma once

#include "apply/ddl/carrier.h"
#include "apply/load/archive.h"
#include "apply/load/instantiate.h"
#include "apply/load/pending.h"
#include "apply/load/snapshot.h"
#include "apply/postgres/books/rules.h"
#include "apply/postgres/writers/writers.h"
#include "common/base/map.h"
#include "common/rules/plan.h"

#include <stdatomic.h>

typedef enum {
    TREATMENT_NONE,    /* not part of this load */
    TREATMENT_CREATE,  /* this load makes it, or made it before it was interrupted */
    TREATMENT_REPLACE, /* it is dropped and made again, because the source's columns have changed */
    TREATMENT_RELOAD,  /* its rows are replaced, and missing indexes and constraints are added */
    TREATMENT_FILL,    /* the target made it: only rows are added */
} Treatment;

typedef struct {
    TablePlan *plan;
    const Table *existing; /* as the target has it, or NULL */
    PendingTable *pending; /* NULL unless the load has read what is pending */
    const char *name;      /* on the target, quoted */
    uint32_t pages;        /* on the source */
    Treatment treatment;
    atomic_bool is_copied; /* by this run, and committed */
    bool shared;           /* another table of the source has the same target */
    const char *own_rows;  /* if another source has too: the condition for the rows that a reload replaces */
    bool keeps_rows;       /* it would be emptied first, but has another writer */
    bool in_loop;          /* the target's changes to it go to the source */
} LoadTable;

typedef struct {
    const LoadRequest *request;
    const ApplySettings *settings;
    bool first;        /* the apply starts anew from this load, as against gaining tables */
    bool was_followed; /* an earlier load of this apply was finished */
    Carrier target;
    DdlSettings ddl_settings;
    Loop loop; /* only for instantiate */
    SourceSnapshot snapshot;
    Archive archive;
    json_t *facts;     /* source_facts.h */
    json_t *journal;   /* journal.h */
    LoadTable *tables; /* all that the rules include */
    size_t table_count;
    Map tables_by_oid;
    const Table **target_tables;
    size_t target_table_count;
    Map target_tables_by_name;

    /* If the apply has tables already, and the queue has what it has yet to do. */
    TargetRules earlier;
    Snapshots *snapshots;
    Pending pending;
    Scn ddl_after;  /* reload.h */
    Map old_copies; /* copies.h */
} Load;

static inline bool table_is_made(const LoadTable *table)
{
    return table->treatment == TREATMENT_CREATE || table->treatment == TREATMENT_REPLACE;
}

static inline bool table_is_unlogged(const Table *table)
{
    return tree_text_or_empty(table_tree(table), "persistence")[0] == 'u';
}

/* Connects to the target. Call load_close() after a failure too. */
MUST_CHECK bool load_open(Load *load, const LoadRequest *request, Error *error);
void load_close(Load *load);
/* A connection to the target that is set up for loading. */
MUST_CHECK bool load_connect(const ApplySettings *settings, PGconn **target, Error *error);
/* Reads what the apply has, and what lies in the queue after that position. */
MUST_CHECK bool load_read_pending(Load *load, Scn after, Error *error);
/* Takes the source's snapshot, and plans the tables that the rules include. */
MUST_CHECK bool load_take_snapshot(Load *load, Error *error);
/* Sets each table's `existing`. */
MUST_CHECK bool load_survey_target(Load *load, Error *error);
/* As of that survey; NULL if there is none. */
const Table *load_find_on_target(const Load *load, TableName name);
/* Lets the apply pass over the table's changes that the load has. */
MUST_CHECK bool load_record_snapshot(const Load *load, const LoadTable *table, PGconn *target, Error *error);
/* Adds to an object what sequences_follow() takes. */
MUST_CHECK bool load_read_sequences(Load *load, json_t *values, Error *error);
/* Moves the target's sequences past every value that the source may have handed out without logging it. */
MUST_CHECK bool load_sequences(Load *load, Error *error);
