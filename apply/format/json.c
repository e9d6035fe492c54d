/* --format json: one object a line. What lines share is rendered once, for each transaction and each table. */
#include "apply/format/format.h"
#include "common/base/digits.h"
#include "common/base/map.h"
#include "common/json/print.h"

#include <stdlib.h>

enum {
    SHORT_PIECE = 32,       /* a piece up to this size is copied as one fixed block */
    MAX_TABLES = 64 * 1024, /* dropped tables are never heard of again, so the texts are made afresh past this */
};

#define ADD_LITERAL(out, text) buffer_add(out, text, sizeof(text) - 1)

/* The pieces of a table's lines, end to end: its names, then `,"column":` for each column. */
typedef struct {
    uint64_t serial;
    Buffer pieces;
    uint32_t starts[]; /* of each column's piece, and the end of the last */
} TableText;

typedef struct {
    Output *output;
    Map tables; /* by database and table oid */
    const TableText *last_table;
    Buffer before_seq; /* the transaction's members on either side of "seq" and "last" */
    Buffer after_last;
    uint64_t seq;
    size_t last_at; /* where the latest line says "false" */
} JsonFormat;

static void *json_open(Output *output)
{
    JsonFormat *json = memory_zeroed(1, sizeof *json);
    json->output = output;
    return json;
}

static void free_table_text(void *pointer)
{
    TableText *text = pointer;
    if (text)
        buffer_free(&text->pieces);
    free(text);
}

static void json_close(void *state)
{
    JsonFormat *json = state;
    map_free(&json->tables, free_table_text);
    buffer_free(&json->before_seq);
    buffer_free(&json->after_last);
    free(json);
}

static TableText *table_text_new(const Table *table)
{
    TableText *text = memory_zeroed(1, sizeof *text + (table->column_count + 1) * sizeof text->starts[0]);
    Buffer *pieces = &text->pieces;
    text->serial = table->serial;
    ADD_LITERAL(pieces, ",\"schema\":");
    json_add_text(pieces, table->schema);
    ADD_LITERAL(pieces, ",\"table\":");
    json_add_text(pieces, table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        text->starts[i] = (uint32_t)pieces->size;
        buffer_add_char(pieces, ',');
        json_add_text(pieces, table->columns[i].name);
        buffer_add_char(pieces, ':');
    }
    text->starts[table->column_count] = (uint32_t)pieces->size;
    buffer_reserve(pieces, SHORT_PIECE);
    return text;
}

static const TableText *table_text(JsonFormat *json, const Transaction *transaction, const Table *table)
{
    if (json->last_table && json->last_table->serial == table->serial)
        return json->last_table;
    const uint64_t key = map_key_of_pair(transaction->database_oid, table->oid);
    TableText *text = map_get(&json->tables, key);
    if (!text || text->serial != table->serial) {
        if (json->tables.count >= MAX_TABLES)
            map_free(&json->tables, free_table_text);
        text = table_text_new(table);
        free_table_text(map_put(&json->tables, key, text));
    }
    json->last_table = text;
    return text;
}

static inline void add_key(Buffer *out, const TableText *text, size_t column)
{
    const uint8_t *piece = text->pieces.data + text->starts[column];
    const size_t size = text->starts[column + 1] - text->starts[column];
    if (size > SHORT_PIECE) {
        buffer_add(out, piece, size);
        return;
    }
    memcpy(buffer_reserve(out, SHORT_PIECE), piece, SHORT_PIECE);
    out->size += size;
}

static inline void add_scn(Buffer *out, Scn scn)
{
    buffer_extend_to(out, (uint8_t *)scn_put((char *)buffer_reserve(out, sizeof(ScnText)), scn));
}

static void add_flag(Buffer *out, const char *name, bool value)
{
    buffer_format(out, ",\"%s\":%s", name, value ? "true" : "false");
}

static void begin_transaction(JsonFormat *json, const Transaction *transaction)
{
    Buffer *out = &json->before_seq;
    buffer_clear(out);
    ADD_LITERAL(out, "\",\"commit_scn\":\"");
    add_scn(out, transaction->commit_scn);
    if (transaction->commit_time) {
        ADD_LITERAL(out, "\",\"commit_time\":\"");
        buffer_add_text(out, timestamp_text(transaction->commit_time).text);
        ADD_LITERAL(out, "\",\"xid\":");
    } else {
        ADD_LITERAL(out, "\",\"commit_time\":null,\"xid\":");
    }
    buffer_add_unsigned(out, short_xid(transaction));
    if (transaction->xid > UINT32_MAX) {
        ADD_LITERAL(out, ",\"xid_epoch\":");
        buffer_add_unsigned(out, transaction->xid >> 32);
    }
    ADD_LITERAL(out, ",\"timeline\":");
    buffer_add_unsigned(out, transaction->timeline);
    ADD_LITERAL(out, ",\"seq\":");

    out = &json->after_last;
    buffer_clear(out);
    if (*transaction->tag) {
        ADD_LITERAL(out, ",\"tag\":");
        json_add_text(out, transaction->tag);
    }
    ADD_LITERAL(out, ",\"database\":");
    json_add_text(out, transaction->database);
    json->seq = 0;
}

/* Which line is the last is only known now. It is still in memory, as output_make_room() promises. */
static void end_transaction(JsonFormat *json)
{
    static const char TRUE_TEXT[] = {'t', 'r', 'u', 'e'};
    Buffer *out = &json->output->text;
    if (json->seq == 0)
        return;
    uint8_t *rest = mempcpy(out->data + json->last_at, TRUE_TEXT, sizeof TRUE_TEXT);
    out->size--;
    memmove(rest, rest + 1, (size_t)(out->data + out->size - rest));
}

static bool begin_line(JsonFormat *json, const Entry *entry, Error *error)
{
    Buffer *out = &json->output->text;
    if (!output_make_room(json->output, error))
        return false;
    ADD_LITERAL(out, "{\"op\":\"");
    /* The names of row changes are all of one length, which makes this a single move. */
    if (entry_is_row(entry->kind))
        buffer_add(out, entry_kind_name(entry->kind), strlen("insert"));
    else
        buffer_add_text(out, entry_kind_name(entry->kind));
    ADD_LITERAL(out, "\",\"scn\":\"");
    add_scn(out, entry->scn);
    buffer_add(out, json->before_seq.data, json->before_seq.size);
    buffer_add_unsigned(out, ++json->seq);
    ADD_LITERAL(out, ",\"last\":false");
    json->last_at = out->size - strlen("false");
    buffer_add(out, json->after_last.data, json->after_last.size);
    return true;
}

/* Every member was written after a comma, so the first comma is where the opening bracket belongs. */
static inline void enclose(Buffer *out, size_t start, char opening, char closing)
{
    if (out->size == start)
        buffer_add_char(out, opening);
    out->data[start] = (uint8_t)opening;
    buffer_add_char(out, closing);
}

static void add_unchanged(Buffer *out, const Entry *entry)
{
    ADD_LITERAL(out, ",\"unchanged\":");
    const size_t start = out->size;
    for (size_t i = 0; i < entry->table->column_count; i++) {
        if (entry->new_row[i].state == VALUE_UNCHANGED) {
            buffer_add_char(out, ',');
            json_add_text(out, entry->table->columns[i].name);
        }
    }
    enclose(out, start, '[', ']');
}

static bool add_values(Buffer *out, const TableText *text, const Entry *entry, const Value *row, Error *error)
{
    const size_t start = out->size;
    const size_t count = entry->table->column_count;
    bool has_unchanged = false;
    for (size_t i = 0; i < count; i++) {
        const Value *value = &row[i];
        if (value->state == VALUE_TEXT) {
            add_key(out, text, i);
            json_add_string(out, value->data, value->size);
        } else if (value->state == VALUE_NULL) {
            add_key(out, text, i);
            ADD_LITERAL(out, "null");
        } else if (value->state == VALUE_BYTES) {
            add_key(out, text, i);
            json_add_bytes(out, value->data, value->size);
        } else if (value->state == VALUE_UNDECODED) {
            return value_refuse_undecoded(entry->table, i, error);
        } else if (value->state == VALUE_UNCHANGED) {
            has_unchanged = true;
        }
    }
    enclose(out, start, '{', '}');
    if (has_unchanged && row == entry->new_row)
        add_unchanged(out, entry);
    return true;
}

static bool add_row(JsonFormat *json, const Entry *entry, Error *error)
{
    Buffer *out = &json->output->text;
    const TableText *text = table_text(json, entry->transaction, entry->table);
    if (!begin_line(json, entry, error))
        return false;
    buffer_add(out, text->pieces.data, text->starts[0]);
    if (entry->old_row) {
        ADD_LITERAL(out, ",\"old\":");
        if (!add_values(out, text, entry, entry->old_row, error))
            return false;
    }
    if (entry->new_row) {
        ADD_LITERAL(out, ",\"new\":");
        if (!add_values(out, text, entry, entry->new_row, error))
            return false;
    }
    ADD_LITERAL(out, "}\n");
    return true;
}

static bool add_emptied_tables(JsonFormat *json, const Entry *entry, Error *error)
{
    Buffer *out = &json->output->text;
    for (size_t i = 0; i < entry->table_count; i++) {
        const TableText *text = table_text(json, entry->transaction, entry->tables[i]);
        if (!begin_line(json, entry, error))
            return false;
        buffer_add(out, text->pieces.data, text->starts[0]);
        if (entry->kind == ENTRY_TRUNCATE) {
            add_flag(out, "cascade", entry->truncate_flags & TRUNCATE_CASCADE);
            add_flag(out, "restart_identity", entry->truncate_flags & TRUNCATE_RESTART_IDENTITY);
        }
        ADD_LITERAL(out, "}\n");
    }
    return true;
}

static void add_message(Buffer *out, const Entry *entry)
{
    ADD_LITERAL(out, ",\"prefix\":");
    json_add_text(out, entry->prefix);
    add_flag(out, "transactional", entry->transactional);
    ADD_LITERAL(out, ",\"content\":");
    json_add_string(out, entry->content.data, entry->content.size);
}

/* The detail's members become the line's own. */
static void add_detail(Buffer *out, json_t *detail)
{
    const char *key;
    const json_t *member;
    json_object_foreach(detail, key, member) {
        buffer_add_char(out, ',');
        json_add_text(out, key);
        buffer_add_char(out, ':');
        json_add_tree(out, member, false);
    }
}

static bool add_other(JsonFormat *json, const Entry *entry, Error *error)
{
    Buffer *out = &json->output->text;
    if (!begin_line(json, entry, error))
        return false;
    if (entry->kind == ENTRY_MESSAGE)
        add_message(out, entry);
    else
        add_detail(out, entry->detail);
    ADD_LITERAL(out, "}\n");
    return true;
}

static bool json_add(void *state, const Entry *entry, Error *error)
{
    JsonFormat *json = state;
    if (entry_is_row(entry->kind))
        return add_row(json, entry, error);
    switch (entry->kind) {
    case ENTRY_BEGIN:
        begin_transaction(json, entry->transaction);
        return true;
    case ENTRY_COMMIT:
        end_transaction(json);
        return true;
    case ENTRY_TRUNCATE:
    case ENTRY_EMPTY:
        return add_emptied_tables(json, entry, error);
    default:
        return add_other(json, entry, error);
    }
}

const Format FORMAT_JSON = {.name = "json", .open = json_open, .add = json_add, .close = json_close};
