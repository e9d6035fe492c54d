#include "apply/load/pending.h"

#include "apply/postgres/books/books.h"
#include "apply/postgres/books/snapshots.h"
#include "common/base/text.h"
#include "common/queue/reader.h"
#include "common/rules/reshape.h"

/* The table of this load that a change would confuse with another, or NULL. */
static const LoadTable *confused_table(Load *load, const json_t *before)
{
    const TableName name = tree_table_name(before);
    for (const LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        const Table *source = table->plan->source;
        const bool has_name = text_equal(source->name, name.name) && text_equal(source->schema, name.schema);
        if (table->treatment == TREATMENT_NONE || has_name == (source->oid == tree_int(before, "oid")))
            continue;
        const TableName old = rule_set_target_name(load->settings->rules, load->settings->database, name);
        if (carrier_value(&load->target, "SELECT to_regclass(format('%I.%I', $1::text, $2::text))",
                          PG_PARAMETERS(old.schema, old.name)))
            return table;
    }
    return NULL;
}

static bool check_entry(Load *load, const Snapshots *snapshots, const Entry *entry, Error *error)
{
    size_t index;
    const json_t *change;
    json_array_foreach(json_object_get(entry->detail, "changes"), index, change) {
        const json_t *before = json_object_get(change, "before");
        const bool is_due = text_equal(tree_text(change, "kind"), "table") && json_is_object(before) &&
                            !snapshots_cover_ddl(snapshots, entry->transaction, (uint32_t)tree_int(before, "oid"));
        const LoadTable *table = is_due ? confused_table(load, before) : NULL;
        if (table)
            return error_set(error, ERROR_FAILED,
                             "Let the apply pass that point first. If it cannot, use --reload without --table.",
                             "the name %s changes hands at %s or later, which the apply has not reached", table->name,
                             scn_text(entry->transaction->commit_scn).text);
    }
    return !load->target.failed;
}

bool pending_check_names(Load *load, Error *error)
{
    const char *apply = load->settings->id.text;
    Progress progress;
    Snapshots *snapshots = NULL;
    QueueReader *reader = NULL;
    const Entry *entry = NULL;
    bool clear = books_progress(load->target.connection, apply, &progress, error) &&
                 snapshots_load(load->target.connection, apply, &snapshots, error) &&
                 queue_reader_open(load->settings->home, progress.position.scn, &reader, error);
    while (clear && (clear = queue_reader_next(reader, &entry, error)) && entry) {
        if (entry->kind == ENTRY_DDL && text_equal(entry->transaction->database, load->settings->database))
            clear = check_entry(load, snapshots, entry, error);
    }
    queue_reader_close(reader);
    snapshots_free(snapshots);
    return clear;
}
