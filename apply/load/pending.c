#include "apply/load/pending.h"

#include "common/base/text.h"
#include "common/queue/reader.h"
#include "common/rules/edits.h"
#include "common/rules/filter.h"
#include "common/rules/upstream.h"

#include <stdlib.h>

/* A table that has a name, within the rules, at some commit ahead. */
typedef struct Holder {
    PendingTable *table;
    Transaction transaction; /* only its xid and commit SCN */
    struct Holder *next;
} Holder;

void pending_close(Pending *pending)
{
    free(pending->tables);
    map_free(&pending->by_oid, NULL);
    map_free(&pending->holders, NULL);
    arena_free(&pending->arena);
}

static PendingTable *add_table(Pending *pending, uint32_t oid)
{
    PendingTable *table = arena_zeroed(&pending->arena, 1, sizeof *table);
    table->oid = oid;
    pending->tables = memory_grow(pending->tables, &pending->capacity, pending->count + 1, sizeof(PendingTable *));
    pending->tables[pending->count++] = table;
    map_put(&pending->by_oid, oid, table);
    return table;
}

static bool passes_deletes(const RuleSet *rules, const char *database, const Table *table)
{
    return rule_set_passes(rules, database, table, OPERATION_DELETE, "") &&
           rule_set_passes(rules, database, table, OPERATION_TRUNCATE, "");
}

/* By the names that it has at the consumer's position. */
static PendingTable *add_known_table(Pending *pending, const Table *source)
{
    const RuleSet *earlier = pending->earlier, *rules = pending->rules;
    const char *database = pending->database;
    PendingTable *table = add_table(pending, source->oid);
    const bool was_included = rule_set_includes_table(earlier, database, source);
    const TrackedTable *left = tracked_find(rule_set_tracked(earlier), TRACKED_LEFT, database, source->oid, NULL);
    if ((was_included || left) && !snapshots_await(pending->snapshots, source->oid)) {
        const TableName name = was_included ? (TableName){source->schema, source->name} : left->name;
        const TableName copy = rule_set_target_name(earlier, database, name);
        table->copy = (TableName){arena_string(&pending->arena, copy.schema), arena_string(&pending->arena, copy.name)};
        table->keeps_deleted = was_included && !passes_deletes(earlier, database, source);
    }
    table->is_stale = rule_set_includes_table(rules, database, source) &&
                      (!was_included || rules_change_rows(earlier, source, rules, source, database));
    return table;
}

static void add_holder(Pending *pending, PendingTable *table, const Table *source, const Transaction *transaction)
{
    if (!rule_set_includes_table(pending->rules, pending->database, source) &&
        !rule_set_includes_table(pending->earlier, pending->database, source))
        return;
    const uint64_t key = table_name_hash((TableName){source->schema, source->name});
    Holder *last = map_get(&pending->holders, key);
    if (last && last->table == table)
        return;
    Holder *holder = arena_alloc(&pending->arena, sizeof *holder);
    *holder = (Holder){table, {.xid = transaction->xid, .commit_scn = transaction->commit_scn}, last};
    map_put(&pending->holders, key, holder);
}

static void note_change(Pending *pending, const Transaction *transaction, const json_t *change)
{
    const json_t *before = json_object_get(change, "before"), *after = json_object_get(change, "after");
    const uint32_t oid = (uint32_t)tree_int(json_is_object(before) ? before : after, "oid");
    if (!text_equal(tree_text(change, "kind"), "table") || snapshots_cover_ddl(pending->snapshots, transaction, oid))
        return;
    Arena arena = {0};
    const Table earlier = table_outline(before, &arena), later = table_outline(after, &arena);
    PendingTable *table = map_get(&pending->by_oid, oid);
    if (!table && json_is_object(before)) {
        table = add_known_table(pending, &earlier);
        /* If it is still there, pending_meet() judges this again by its columns. */
        table->is_stale |= !json_is_object(after) && table->copy.name &&
                           rules_change_layout(pending->earlier, pending->rules, &earlier, pending->database);
    } else if (!table) {
        table = add_table(pending, oid);
        table->is_made_later = true;
    }
    if (json_is_object(before))
        add_holder(pending, table, &earlier, transaction);
    if (json_is_object(after))
        add_holder(pending, table, &later, transaction);
    arena_free(&arena);
}

static bool note_gap(void *context, const Gap *gap, Error *error)
{
    (void)error;
    const Pending *pending = context;
    PendingTable *table = map_get(&pending->by_oid, gap->table->oid);
    if (table && gap->kind == GAP_ENTERED) {
        table->is_stale = true;
        table->gap = gap->transaction->commit_scn;
    }
    return true;
}

static bool is_loaded(void *context, const Transaction *transaction, const Table *table)
{
    return snapshots_cover(((const Pending *)context)->snapshots, transaction, table->oid);
}

static bool note_entry(Pending *pending, Filter *filter, const Entry *entry, Error *error)
{
    if (entry->kind == ENTRY_BEGIN)
        tracked_move_to(rule_set_tracked(pending->earlier), entry->transaction->commit_scn);
    else if (entry->kind != ENTRY_DDL || !text_equal(entry->transaction->database, pending->database))
        return true;
    const json_t *changes = entry->kind == ENTRY_DDL ? json_object_get(entry->detail, "changes") : NULL;
    for (size_t at = 0; at < json_array_size(changes); at++)
        note_change(pending, entry->transaction, json_array_get(changes, at));
    Passed passed;
    return filter_pass(filter, entry, &passed, error);
}

bool pending_read(Pending *pending, Scn after, Error *error)
{
    pending->all_hops = pending->rules;
    pending->rules = rule_set_last_hop(pending->rules);
    pending->earlier = rule_set_last_hop(pending->earlier);
    Filter *filter = filter_new(pending->rules);
    filter_set_veto(filter, is_loaded, pending);
    filter_set_observer(filter, note_gap, pending);
    QueueReader *reader = NULL;
    const Entry *entry = NULL;
    bool read = queue_reader_open(pending->home, after, &reader, error);
    while (read && (read = queue_reader_next(reader, &entry, error)) && entry)
        read = note_entry(pending, filter, entry, error);
    queue_reader_close(reader);
    filter_free(filter);
    tracked_move_to(rule_set_tracked(pending->rules), 0);
    tracked_move_to(rule_set_tracked(pending->earlier), 0);
    return read;
}

bool pending_has_work(const Pending *pending)
{
    bool has_work =
        rules_compare(pending->earlier, pending->rules, false).line != NULL || upstream_is_edited(pending->all_hops);
    for (size_t at = 0; at < pending->count; at++)
        has_work |= pending->tables[at]->is_stale;
    return has_work;
}

static const Holder *first_holder(const Pending *pending, const PendingTable *table)
{
    return pending->keeps_changes || !table->present ? NULL
                                                     : map_get(&pending->holders, table_name_hash(table->queued));
}

/* An earlier load gave it its name before the queue showed that another table still had that. */
static bool was_loaded_too_soon(const Pending *pending, const PendingTable *table)
{
    bool too_soon = false;
    for (const Holder *holder = first_holder(pending, table); holder; holder = holder->next)
        too_soon |= holder->table != table && snapshots_cover_ddl(pending->snapshots, &holder->transaction, table->oid);
    return too_soon && !snapshots_await(pending->snapshots, table->oid);
}

PendingTable *pending_meet(Pending *pending, const Table *source)
{
    const Table queued = rule_set_queued_table(pending->all_hops, pending->database, source, &pending->arena);
    const UpstreamEffect upstream = upstream_effect_on(pending->all_hops, pending->database, source);
    PendingTable *table = map_get(&pending->by_oid, source->oid);
    if (!table)
        table = add_known_table(pending, &queued);
    if (upstream.is_new)
        table->copy = (TableName){0};
    table->present = source;
    table->queued = (TableName){queued.schema, queued.name};
    table->is_stale |=
        upstream.is_changed || was_loaded_too_soon(pending, table) ||
        (table->copy.name && rules_change_layout(pending->earlier, pending->rules, &queued, pending->database));
    return table;
}

void pending_choose(Pending *pending, PendingTable *table)
{
    if (table->is_chosen)
        return;
    table->is_chosen = true;
    for (const Holder *holder = first_holder(pending, table); holder; holder = holder->next) {
        holder->table->is_stale |= !holder->table->is_chosen;
        pending_choose(pending, holder->table);
    }
}

void pending_choose_gone(Pending *pending)
{
    for (size_t at = 0; at < pending->count; at++)
        pending->tables[at]->is_chosen |= pending->tables[at]->is_stale && !pending->tables[at]->present;
}

bool pending_check_includes(const Pending *pending, const char *name, Error *error)
{
    const char *line = rules_new_unmatched_include(pending->earlier, pending->rules);
    if (!line)
        return true;
    error_set(error, ERROR_CONFIG, NULL, "`%s` is new, and matches no table", line);
    return error_hint(error,
                      "Check the spelling; a name with capitals needs double quotes. If the table is still to be "
                      "made, add that line alone and run \"placer accept %s\".",
                      name);
}
