#include "tests/unit/sample_entries.h"

#include "common/base/text.h"

#include <stdlib.h>

static const char *const STATE_WORDS[] = {
    [VALUE_NULL] = "NULL", [VALUE_UNCHANGED] = "UNCHANGED", [VALUE_ABSENT] = "ABSENT", [VALUE_UNDECODED] = "UNDECODED"};

static uint32_t type_oid(const char *type)
{
    static const struct {
        const char *name;
        uint32_t oid;
    } TYPES[] = {{"boolean", 16},  {"bytea", 17},         {"integer", 23},    {"text", 25},      {"json", 114},
                 {"real", 700},    {"money", 790},        {"inet", 869},      {"bpchar", 1042},  {"date", 1082},
                 {"timetz", 1266}, {"timestamptz", 1184}, {"interval", 1186}, {"numeric", 1700}, {"uuid", 2950}};
    for (size_t i = 0; i < LENGTH_OF(TYPES); i++)
        if (text_equal(TYPES[i].name, type))
            return TYPES[i].oid;
    return 20000;
}

static json_t *sample_column(char *definition, size_t number)
{
    json_t *column = json_object();
    tree_set_text(column, "name", strsep(&definition, ":"));
    const char *type = strsep(&definition, ":");
    tree_set_text(column, "type", type);
    tree_set_int(column, "type_oid", type_oid(type));
    tree_set_int(column, "number", (int64_t)number);
    tree_set_bool(column, "toastable", text_equal(type, "text"));
    tree_set_bool(column, "primary_key", definition != NULL);
    tree_set_bool(column, "replica_key", definition != NULL);
    return column;
}

const Table *sample_table(uint32_t oid, char identity, const char *definition)
{
    char *copy = string_copy(definition);
    char *rest = copy;
    json_t *tree = json_object();
    json_t *columns = tree_array(tree, "columns");
    tree_set_int(tree, "oid", oid);
    tree_set_text(tree, "kind", "r");
    tree_set_text(tree, "identity", (char[]){identity, 0});
    tree_set_text(tree, "schema", strsep(&rest, "."));
    tree_set_text(tree, "name", strsep(&rest, " "));
    while (rest)
        json_array_append_new(columns, sample_column(strsep(&rest, " "), json_array_size(columns) + 1));

    const Table *table = NULL;
    Error error;
    if (!table_from_tree(tree, &table, &error))
        abort();
    json_decref(tree);
    free(copy);
    return table;
}

/* "1|abc|NULL|UNCHANGED|ABSENT". NULL for NULL. It lives in the arena. */
static const Value *sample_row(Arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == '|';
    Value *row = arena_zeroed(arena, count, sizeof *row);
    char *rest = arena_string(arena, text);
    for (Value *value = row; rest; value++) {
        const char *word = strsep(&rest, "|");
        *value = (Value){word, (uint32_t)strlen(word), VALUE_TEXT};
        for (size_t state = 0; state < LENGTH_OF(STATE_WORDS); state++)
            if (text_equal(word, STATE_WORDS[state]))
                *value = (Value){.data = "", .state = (ValueState)state};
    }
    return row;
}

Transaction sample_transaction(Scn commit_scn)
{
    return (Transaction){.commit_scn = commit_scn,
                         .commit_time = (Timestamp)commit_scn * 1000000,
                         .xid = commit_scn,
                         .system_id = 7,
                         .timeline = 1,
                         .database_oid = 5,
                         .database = "app",
                         .tag = ""};
}

Entry sample_change(Arena *arena, const Transaction *transaction, const Table *table, const char *old_row,
                    const char *new_row)
{
    Entry entry = {.kind = ENTRY_INSERT,
                   .transaction = transaction,
                   .scn = transaction->commit_scn - 1,
                   .table = table,
                   .old_row = sample_row(arena, old_row),
                   .new_row = sample_row(arena, new_row)};
    if (old_row) {
        entry.kind = new_row ? ENTRY_UPDATE : ENTRY_DELETE;
        entry.old_kind = table->identity == 'f' ? OLD_FULL : OLD_KEY;
    }
    return entry;
}

static void add_row(Buffer *out, const char *lead, const Table *table, const Value *row)
{
    for (size_t i = 0; row && i < table->column_count; i++) {
        buffer_add_text(out, i > 0 ? "|" : lead);
        if (STATE_WORDS[row[i].state])
            buffer_add_text(out, STATE_WORDS[row[i].state]);
        else
            buffer_add(out, row[i].data, row[i].size);
    }
}

const char *sample_text(Arena *arena, const Entry *entry)
{
    Buffer out = {0};
    buffer_add_text(&out, entry_kind_name(entry->kind));
    if (entry_is_row(entry->kind)) {
        buffer_format(&out, " %s.%s", entry->table->schema, entry->table->name);
        add_row(&out, " ", entry->table, entry->old_row);
        add_row(&out, entry->old_row ? " > " : " ", entry->table, entry->new_row);
    }
    for (size_t i = 0; i < entry->table_count; i++)
        buffer_format(&out, " %s.%s", entry->tables[i]->schema, entry->tables[i]->name);
    const char *text = arena_string(arena, buffer_text(&out));
    buffer_free(&out);
    return text;
}
