/* --format summary: a line for each transaction, with counts by table and operation. */
#include "apply/format/describe.h"
#include "apply/format/format.h"
#include "common/base/arena.h"
#include "common/base/map.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct Tally {
    struct Tally *next;
    TableName name;
    uint64_t counts[ENTRY_MARK + 1];
} Tally;

typedef struct {
    Output *output;
    Arena arena; /* this and the rest are the open transaction's */
    Map by_oid;
    Tally others; /* what belongs to no table; the tables follow it, in order of first change */
    Tally *last;
    const char *missing;
} Summary;

static void *summary_open(Output *output)
{
    Summary *summary = memory_zeroed(1, sizeof *summary);
    summary->output = output;
    return summary;
}

static void summary_close(void *state)
{
    Summary *summary = state;
    arena_free(&summary->arena);
    map_free(&summary->by_oid, NULL);
    free(summary);
}

static void begin_transaction(Summary *summary)
{
    arena_reset(&summary->arena);
    map_free(&summary->by_oid, NULL);
    summary->others = (Tally){0};
    summary->last = &summary->others;
    summary->missing = NULL;
}

static void count_change(Summary *summary, const Table *table, EntryKind kind)
{
    Tally *tally = map_get(&summary->by_oid, table->oid);
    if (!tally) {
        tally = arena_zeroed(&summary->arena, 1, sizeof *tally);
        tally->name.schema = arena_string(&summary->arena, table->schema);
        tally->name.name = arena_string(&summary->arena, table->name);
        map_put(&summary->by_oid, table->oid, tally);
        summary->last->next = tally;
        summary->last = tally;
    }
    tally->counts[kind]++;
}

static void add_counts(Buffer *out, const Tally *tally, const char *separator)
{
    for (size_t kind = 0; kind < LENGTH_OF(tally->counts); kind++) {
        if (tally->counts[kind] > 0) {
            buffer_format(out, "%s%" PRIu64 " %s", separator, tally->counts[kind], entry_kind_name((EntryKind)kind));
            separator = ", ";
        }
    }
}

static void add_line(const Summary *summary, const Transaction *transaction)
{
    Buffer *out = &summary->output->text;
    const char *separator = "  ";
    describe_transaction(out, transaction);
    for (const Tally *tally = summary->others.next; tally; tally = tally->next) {
        buffer_add_text(out, separator);
        describe_table(out, tally->name);
        add_counts(out, tally, ": ");
        separator = "; ";
    }
    add_counts(out, &summary->others, separator);
    if (summary->missing)
        buffer_format(out, "  (%s)", summary->missing);
    buffer_add_char(out, '\n');
}

static bool summary_add(void *state, const Entry *entry, Error *error)
{
    (void)error;
    Summary *summary = state;
    if (entry->kind == ENTRY_BEGIN)
        begin_transaction(summary);
    else if (entry->kind == ENTRY_COMMIT)
        add_line(summary, entry->transaction);
    else if (entry->kind == ENTRY_MARK)
        summary->missing = describe_mark(entry->detail);
    else if (entry_is_row(entry->kind))
        count_change(summary, entry->table, entry->kind);
    else if (entry->kind != ENTRY_TRUNCATE && entry->kind != ENTRY_EMPTY)
        summary->others.counts[entry->kind]++;
    for (size_t i = 0; i < entry->table_count; i++)
        count_change(summary, entry->tables[i], entry->kind);
    return true;
}

const Format FORMAT_SUMMARY = {.name = "summary", .open = summary_open, .add = summary_add, .close = summary_close};
