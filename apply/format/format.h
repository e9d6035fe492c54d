/* The output formats of `poll` and `mine`. A command uses a Printer; a format is one Format in the list in format.c. */
#pragma once

#include "common/queue/entry.h"

/* clang-format off */
#define OPTION_FORMAT {.name = "format", .value = "FORMAT", \
    .help = "json (the default), summary, sql, undo, debezium or binary"}
/* clang-format on */

typedef struct Printer Printer;

/* format may be NULL, for json; an unknown one is ERROR_CONFIG. Scratch files go in scratch_folder, or with NULL in
 * TMPDIR. */
MUST_CHECK bool printer_open(const char *format, int descriptor, const char *scratch_folder, Printer **printer,
                             Error *error);
/* Takes whole transactions. Output is buffered. */
MUST_CHECK bool printer_add(Printer *printer, const Entry *entry, Error *error);
/* Writes what is complete. After a failure of anything, call it to hand over the transactions before the failure. */
MUST_CHECK bool printer_flush(Printer *printer, Error *error);
/* After the last transaction, and only if all went well. Undo prints here, and fails if anything cannot be undone. */
MUST_CHECK bool printer_finish(Printer *printer, Error *error);
void printer_close(Printer *printer); /* accepts NULL */
/* Undo prints nothing before printer_finish(), and its rules need rule_set_keep_updates(). */
bool printer_undoes(const Printer *printer);
/* Redo and undo get run and not read, so a range that is only partly there must fail before printer_finish(). */
bool printer_writes_script(const Printer *printer);

/* For formats. */
typedef struct {
    Buffer text;     /* append here */
    size_t complete; /* how much of it is whole transactions; the Printer moves this at each COMMIT */
    int descriptor;
    const char *scratch_folder;
} Output;

/* Writes the text out if there is much of it. Call it before each record, which then stays in memory, and can still be
 * changed, until the next call. */
MUST_CHECK bool output_make_room(Output *output, Error *error);

typedef struct {
    const char *name;
    void *(*open)(Output *output); /* the format's own state; output outlives it */
    bool (*add)(void *state, const Entry *entry, Error *error);
    bool (*flush)(void *state, Error *error);  /* for a format that holds text back; may be NULL */
    bool (*finish)(void *state, Error *error); /* may be NULL */
    void (*close)(void *state);
} Format;

extern const Format FORMAT_JSON;
extern const Format FORMAT_SUMMARY;
extern const Format FORMAT_REDO;
extern const Format FORMAT_UNDO;
extern const Format FORMAT_DEBEZIUM;
extern const Format FORMAT_BINARY;

/* An xid as PostgreSQL's views, xmin and pg_waldump show it: without its epoch. */
static inline uint32_t short_xid(const Transaction *transaction)
{
    return (uint32_t)transaction->xid;
}
