/* What the DDL of a target's open transaction has to remember from one entry to the next. */
#pragma once

#include "apply/ddl/notes.h"
#include "common/base/map.h"

/* A zeroed Backlog is empty and valid. The maps are sets, of the source's oids. */
typedef struct {
    Map emptied;         /* tables whose rows follow the next DDL entry */
    Map made;            /* objects that this transaction created */
    Map always;          /* identity columns that are GENERATED ALWAYS, by their table's oid and their number */
    json_t *statements;  /* that wait for those rows */
    json_t *unexplained; /* objects that wait for their text from the DDL trigger */
} Backlog;

void backlog_free(Backlog *backlog);
bool backlog_has_work(const Backlog *backlog);

void oid_set_add(Map *set, uint64_t key);

/* Runs the statement at the next backlog_run(). If the target refuses it, that is noted, after `context` if given. */
void backlog_defer(Backlog *backlog, Subject subject, const char *sql, const char *context);
/* The same for one that keeps rows hidden: if the target refuses it, that is the carrier's failure. */
void backlog_defer_guard(Backlog *backlog, Subject subject, const char *sql);
void backlog_run(Backlog *backlog, Carrier *carrier);

/* The dictionary knows of the object, but cannot render it. */
void backlog_expect_text(Backlog *backlog, Subject subject);
/* The same, with another remedy than making it by hand. */
void backlog_expect_text_or(Backlog *backlog, Subject subject, const char *remedy);
/* With a NULL part, for all of the object. */
void backlog_settle_text(Backlog *backlog, Subject subject);
/* At the transaction's end: notes the objects for which no text came. */
void backlog_note_unexplained(Backlog *backlog, Carrier *carrier);
