/* One connection that writes changes to the target, inside a transaction that its user opens and ends.
 *
 * There are two ways. Merging writes the net effect of many changes at once, and fails on any surprise without saying
 * which change met it. Writing singly runs a statement for each, resolves conflicts, and names what fails. */
#pragma once

#include "apply/ddl/applier.h"
#include "apply/postgres/errors/holds.h"
#include "apply/postgres/write/net.h"
#include "apply/postgres/writers/sharing.h"

typedef struct {
    const ApplySettings *settings;
    Holds *holds;
    Session session;
    Catalog catalog;
    Clearances clearances;
    Statement statement;
    Net net;
    DdlApplier *ddl;
    Sharing sharing;
    Timestamp origin_time; /* when the open transaction was first committed */
    bool has_origin_time;  /* as against its commit on a source that passed it on */
    bool wrote_records;    /* of conflicts, or of what was not carried; its user clears this */
} Writer;

/* Borrows the holds. is_loaded and its context are the DDL applier's. Call writer_close() after a failure too. */
MUST_CHECK bool writer_open(Writer *writer, const ApplySettings *settings, Holds *holds, DdlIsLoaded *is_loaded,
                            void *context, Error *error);
void writer_close(Writer *writer);

/* The change stays borrowed until writer_flush(), which writes whatever is left and checks every result. */
MUST_CHECK bool writer_merge(Writer *writer, const Change *change, Error *error);
MUST_CHECK bool writer_flush(Writer *writer, Error *error);
/* The same, but the results are left for a later call to check, so that the target need not wait for its next work. */
MUST_CHECK bool writer_send(Writer *writer, Error *error);
MUST_CHECK bool writer_write_singly(Writer *writer, const Change *change, Error *error);
/* ENTRY_DDL, ENTRY_EMPTY or ENTRY_TRUNCATE. Flush first. */
MUST_CHECK bool writer_restructure(Writer *writer, const Entry *entry, Error *error);
/* Carries the DDL that had to wait until every table showed the same moment. */
MUST_CHECK bool writer_retry_postponed(Writer *writer, Error *error);

/* After opening a transaction: its commit time on the source, for the resolvers. */
MUST_CHECK bool writer_note_time(Writer *writer, Timestamp commit_time, Error *error);
/* For a transaction that the source got from an apply: takes the time that this apply noted, if it did. */
MUST_CHECK bool writer_note_origin_time(Writer *writer, const Transaction *transaction, bool *is_noted, Error *error);
MUST_CHECK bool writer_commit(Writer *writer, Error *error);
MUST_CHECK bool writer_roll_back(Writer *writer, Error *error);
/* Merges changes, or if that fails takes them back and writes them singly, without losing the transaction. */
MUST_CHECK bool writer_write_part(Writer *writer, const Change *changes, size_t count, Error *error);
/* After the target's tables may have changed. */
MUST_CHECK bool writer_forget_tables(Writer *writer, Error *error);
