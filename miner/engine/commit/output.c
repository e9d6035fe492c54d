#include "miner/engine/commit/output.h"

#include "common/base/text.h"

#include <stdlib.h>

enum {
    MAX_TABLE_USES = 100000 /* a dropped table is never heard of again, so past this all are forgotten */
};

static void free_names(void *pointer)
{
    TableUse *use = pointer;
    free(use->count.schema);
    free(use->count.name);
}

/* A table that enters or leaves says so in its DDL, so each consumer judges that for itself. */
static bool observe_gap(void *context, const Gap *gap, Error *error)
{
    (void)error;
    const MinerOptions *options = context;
    if (gap->kind == GAP_HIDDEN)
        options->note_hidden(options->context, gap->transaction, gap->table);
    return true;
}

MinerOutput output_new(const MinerOptions *options)
{
    Filter *filter = options->rules ? filter_new(options->rules) : NULL;
    if (filter && options->note_hidden)
        filter_set_observer(filter, observe_gap, (void *)options);
    /* A miner that only checks its saved state has no dictionary. */
    const uint64_t *version = options->dictionary ? dictionary_relations_version(options->dictionary) : NULL;
    return (MinerOutput){.options = options, .relations_version = version, .filter = filter};
}

static void forget_tables(MinerOutput *output)
{
    map_free(&output->by_file, NULL);
    map_free(&output->tables, free_names);
    arena_free(&output->uses);
}

void output_free(MinerOutput *output)
{
    filter_free(output->filter);
    forget_tables(output);
    buffer_free(&output->tag);
    json_decref(output->ddl_texts);
}

static const char *keep_tag(MinerOutput *output, const char *tag)
{
    if (tag[0] == '\0' && output->tag.size == 0)
        return "";
    if (strcmp(tag, buffer_text(&output->tag)) != 0) {
        buffer_clear(&output->tag);
        buffer_add_text(&output->tag, tag);
        output->tag_number++;
    }
    return buffer_text(&output->tag);
}

void output_begin(MinerOutput *output, const Transaction *transaction)
{
    const MinerOptions *options = output->options;
    output->has_begun = output->is_wanted = false;
    if (!transaction)
        return;
    output->transaction = *transaction;
    output->transaction.tag = keep_tag(output, transaction->tag);
    output->is_wanted = !options->wants_transaction || options->wants_transaction(options->context, transaction);
}

static bool write_begin(MinerOutput *output, Error *error)
{
    if (output->has_begun)
        return true;
    output->has_begun = true;
    const Entry begin = {.kind = ENTRY_BEGIN, .transaction = &output->transaction};
    return encoder_add(output->options->encoder, &begin, error);
}

bool output_commit(MinerOutput *output, Error *error)
{
    static const Entry COMMIT = {.kind = ENTRY_COMMIT};
    if (!output->has_begun)
        return true;
    output->transactions++;
    return encoder_add(output->options->encoder, &COMMIT, error);
}

static void rename_table_use(TableUse *use, const Table *table)
{
    free_names(use);
    use->count.schema = string_copy(table->schema);
    use->count.name = string_copy(table->name);
    use->serial = table->serial;
    use->asked_kinds = 0;
}

static TableUse *use_of(MinerOutput *output, uint32_t database, const Table *table)
{
    const uint64_t key = map_key_of_pair(database, table->oid);
    TableUse *use = map_get(&output->tables, key);
    if (!use) {
        if (output->tables.count >= MAX_TABLE_USES)
            forget_tables(output);
        use = arena_zeroed(&output->uses, 1, sizeof *use);
        use->count = (MinerTableCount){.database_oid = database, .oid = table->oid};
        map_put(&output->tables, key, use);
    }
    if (use->serial != table->serial)
        rename_table_use(use, table);
    return use;
}

TableUse *output_table(MinerOutput *output, const Table *table)
{
    return use_of(output, output->transaction.database_oid, table);
}

TableUse *output_know_file(MinerOutput *output, FileId file, const Relation *relation)
{
    TableUse *use = use_of(output, file.database, relation->table);
    map_remove(&output->by_file, map_key_of_pair(use->file.database, use->file.number));
    map_put(&output->by_file, map_key_of_pair(file.database, file.number), use);
    use->file = file;
    use->relation = relation;
    use->version = *output->relations_version;
    use->table = relation->table;
    use->plan = relation->plan;
    return use;
}

bool output_wants(MinerOutput *output, TableUse *use, const Table *table, EntryKind kind)
{
    const MinerOptions *options = output->options;
    if (!options->wants_table)
        return true;
    const uint16_t bit = (uint16_t)(1U << kind);
    if (use->tag_number != output->tag_number) {
        use->tag_number = output->tag_number;
        use->asked_kinds = 0;
    }
    if (!(use->asked_kinds & bit)) {
        const bool wanted = options->wants_table(options->context, &output->transaction, table, kind);
        use->asked_kinds |= bit;
        use->wanted_kinds = wanted ? use->wanted_kinds | bit : use->wanted_kinds & ~bit;
    }
    return use->wanted_kinds & bit;
}

static bool write_entry(MinerOutput *output, const Entry *entry, Error *error)
{
    output->changes++;
    return write_begin(output, error) && encoder_add(output->options->encoder, entry, error);
}

/* The filter sees no rows, so each entry goes to it as the first of a transaction. */
static bool write_if_wanted(MinerOutput *output, Entry entry, Error *error)
{
    if (!output->is_wanted)
        return true;
    if (!output->filter)
        return write_entry(output, &entry, error);
    const Entry begin = {.kind = ENTRY_BEGIN, .transaction = &output->transaction};
    entry.transaction = &output->transaction;
    Passed passed;
    return filter_pass(output->filter, &begin, &passed, error) && filter_pass(output->filter, &entry, &passed, error) &&
           (passed.count == 0 || write_entry(output, passed.entries[passed.count - 1], error));
}

bool output_detail(MinerOutput *output, EntryKind kind, Scn scn, json_t *detail, Error *error)
{
    const bool written = write_if_wanted(output, (Entry){.kind = kind, .scn = scn, .detail = detail}, error);
    json_decref(detail);
    return written;
}

bool output_message(MinerOutput *output, Scn scn, WalBytes prefix, WalBytes content, bool transactional, Error *error)
{
    const ValueState state = utf8_is_valid(content.data, content.size) ? VALUE_TEXT : VALUE_BYTES;
    const Entry entry = {
        .kind = ENTRY_MESSAGE,
        .scn = scn,
        .prefix = (const char *)prefix.data,
        .content = {.data = (const char *)content.data, .size = content.size, .state = state},
        .transactional = transactional,
    };
    return write_if_wanted(output, entry, error);
}

bool output_tables(MinerOutput *output, Entry entry, const Table **tables, size_t count, Error *error)
{
    entry.tables = tables;
    entry.table_count = 0;
    for (size_t at = 0; at < count; at++) {
        const Table *table = tables[at];
        if (output_wants(output, output_table(output, table), table, entry.kind)) {
            tables[at] = tables[entry.table_count];
            tables[entry.table_count++] = table;
        }
    }
    return entry.table_count == 0 || write_entry(output, &entry, error);
}

static bool render(const RowPlan *plan, WalBytes bytes, RowImage image, const ToastSource *toast, Buffer *out,
                   Error *error)
{
    Tuple tuple;
    return tuple_from_record(bytes.data, bytes.size, &tuple, error) &&
           row_plan_render(plan, &tuple, image, toast, out, error);
}

static bool render_row(const RowPlan *plan, const RawRow *row, Buffer *out, Error *error)
{
    if (row->old_kind != OLD_NONE &&
        !render(plan, row->old_tuple, row->old_kind == OLD_FULL ? ROW_OLD_FULL : ROW_OLD_KEY, NULL, out, error))
        return false;
    return row->kind == ENTRY_DELETE ||
           render(plan, row->new_tuple, row->kind == ENTRY_UPDATE ? ROW_UPDATED : ROW_INSERTED, row->toast, out, error);
}

bool output_row(MinerOutput *output, TableUse *use, const Relation *relation, const RawRow *row, Error *error)
{
    Encoder *encoder = output->options->encoder;
    if (!write_begin(output, error))
        return false;
    Buffer *out = encoder_begin_row(encoder, row->kind, row->scn, relation->table, row->old_kind);
    if (!render_row(relation->plan, row, out, error))
        return error_prefix(error, "table \"%s\".\"%s\"", relation->schema, relation->name);
    use->count.changes++;
    output->changes++;
    return encoder_end_row(encoder, error);
}

void output_add_ddl_texts(MinerOutput *output, json_t *changes)
{
    if (json_array_size(changes) == 0)
        return;
    if (!output->ddl_texts)
        output->ddl_texts = json_array();
    json_array_extend(output->ddl_texts, changes);
}

bool output_ddl(MinerOutput *output, Scn scn, Error *error)
{
    Dictionary *dictionary = output->options->dictionary;
    json_t *detail = NULL;
    if (dictionary_ddl_pending(dictionary) && !dictionary_take_ddl(dictionary, &detail, error))
        return false;
    if (output->ddl_texts) {
        detail = detail ? detail : json_object();
        json_array_extend(tree_array(detail, "changes"), output->ddl_texts);
        json_decref(output->ddl_texts);
        output->ddl_texts = NULL;
    }
    return !detail || output_detail(output, ENTRY_DDL, scn, detail, error);
}
