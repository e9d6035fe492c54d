/* Who writes each table of a target. placer.writer has a row for each table of each apply's source, with the columns
 * that it fills and its marks: the constants that the rules add, which may tell its rows from the others'. */
#pragma once

#include "apply/ddl/carrier.h"
#include "apply/postgres/writers/loop.h"

/* Adds a table to a list for writers_note(). It has the target's names. */
void writers_add(json_t *list, const ApplySettings *settings, const Table *table);
/* The same for a table of the target that the apply may write. */
void writers_add_guess(json_t *list, const Table *table);
/* Records those of the list that the target has. */
void writers_note(Carrier *carrier, const json_t *list);
/* The same, for all of the apply's tables. Until then it counts as a writer of every table. */
void writers_note_all(Carrier *carrier, const json_t *list);
void writers_forget(Carrier *carrier, uint32_t source_oid);

/* Text lives as long as the carrier's. */
typedef struct {
    const char *other; /* for messages: `apply "main.1f2e" also writes it`; NULL if no other source does */
    const char *apply; /* that apply's id */
    const char
        *own_rows;       /* with another source: a condition for this one's rows, or NULL if nothing tells them apart */
    const char *columns; /* a text[] of those that the other sources fill; NULL if that is not known */
    bool in_loop;        /* the target's own changes to it go to the source */
} Writers;

typedef struct {
    const json_t *table; /* with the target's names */
    /* Other tables of this source that the rules put into the same one count too, but for these: an oid[]. With NULL,
     * none counts. */
    const char *companions;
    Loop *loop;     /* NULL if in_loop is not wanted */
    Timestamp time; /* of the change on the source */
} WritersQuestion;

/* The one answer to "does this table have another writer". */
Writers writers_find(Carrier *carrier, WritersQuestion question);
/* Whether another apply has a table in that schema. */
bool writers_use_schema(Carrier *carrier, const char *schema);
