#include "apply/debezium/events.h"

#include "apply/debezium/layout.h"
#include "common/base/digits.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/base/version.h"
#include "common/json/print.h"

#include <stdlib.h>

enum {
    MAX_LAYOUTS = 16 * 1024, /* a dropped table is never heard of again, so all are made afresh past this */
};

typedef struct {
    Buffer payload;
    Buffer whole; /* with its schema */
} Key;

struct Events {
    EventSettings settings;
    EventSink *sink;
    void *context;
    Map layouts;   /* by database and table oid */
    Buffer source; /* the transaction's members of "source" */
    Conversion conversion;
    Key old_key;
    Key new_key;
    Buffer payload;
    Buffer value;
    Field varied[TABLE_MAX_COLUMNS]; /* one event's fields, if some of them had to become text */
    Value filled[TABLE_MAX_COLUMNS]; /* a new row, with what the old one knows of its unchanged values */
};

/* One event of a table. */
typedef struct {
    Layout *layout;
    const Entry *entry;
    char op;
    const Value *before;
    const Value *after;
    const Key *key;
    const Key *other_key; /* if the key was changed */
} Change;

Events *events_new(const EventSettings *settings, EventSink *sink, void *context)
{
    Events *events = memory_zeroed(1, sizeof *events);
    events->settings = *settings;
    events->sink = sink;
    events->context = context;
    return events;
}

void events_free(Events *events)
{
    if (!events)
        return;
    Buffer *const buffers[] = {&events->source,          &events->conversion.bytes, &events->conversion.element,
                               &events->old_key.payload, &events->old_key.whole,    &events->new_key.payload,
                               &events->new_key.whole,   &events->payload,          &events->value};
    for (size_t i = 0; i < LENGTH_OF(buffers); i++)
        buffer_free(buffers[i]);
    map_free(&events->layouts, layout_free);
    free(events);
}

static const char *prefix_of(const Events *events, const Transaction *transaction)
{
    return events->settings.prefix ? events->settings.prefix : transaction->database;
}

static Layout *layout_of(Events *events, const Transaction *transaction, const Table *table)
{
    const uint64_t key = map_key_of_pair(transaction->database_oid, table->oid);
    Layout *layout = map_get(&events->layouts, key);
    if (layout && layout->table->serial == table->serial)
        return layout;
    if (events->layouts.count >= MAX_LAYOUTS)
        map_free(&events->layouts, layout_free);
    layout = layout_new(prefix_of(events, transaction), table, events->settings.decimals);
    layout_free(map_put(&events->layouts, key, layout));
    return layout;
}

static void add_number(Buffer *out, const char *before, uint64_t number)
{
    buffer_add_text(out, before);
    buffer_add_unsigned(out, number);
}

static void add_times(Buffer *out, Timestamp time)
{
    add_number(out, ",\"ts_ms\":", (uint64_t)time / 1000);
    add_number(out, ",\"ts_us\":", (uint64_t)time);
    add_number(out, ",\"ts_ns\":", (uint64_t)time * 1000);
}

static void begin_transaction(Events *events, const Transaction *transaction)
{
    Buffer *out = &events->source;
    buffer_clear(out);
    buffer_add_text(out, "\"source\":{\"version\":\"" PLACER_VERSION "\",\"connector\":\"postgresql\",\"name\":");
    json_add_text(out, prefix_of(events, transaction));
    add_times(out, transaction->commit_time ? transaction->commit_time : clock_now());
    buffer_add_text(out, ",\"db\":");
    json_add_text(out, transaction->database);
    if (transaction->xid != 0)
        add_number(out, ",\"txId\":", (uint32_t)transaction->xid);
    else
        buffer_add_text(out, ",\"txId\":null");
    buffer_add_text(out, ",\"xmin\":null,\"commit_scn\":\"");
    buffer_add_text(out, scn_text(transaction->commit_scn).text);
    add_number(out, "\",\"sequence\":\"[\\\"", transaction->commit_scn);
}

/* The members that end every event. Without a layout, it concerns no table. */
static void end_payload(Events *events, const Entry *entry, const Layout *layout, char op)
{
    Buffer *out = &events->payload;
    buffer_add(out, events->source.data, events->source.size);
    add_number(out, "\\\",\\\"", entry->scn);
    add_number(out, "\\\"]\",\"lsn\":", entry->scn);
    if (layout)
        buffer_add(out, layout->names.data, layout->names.size);
    else
        buffer_add_text(out, ",\"schema\":\"\",\"table\":\"\"");
    buffer_add_text(out, op == 'r' ? ",\"snapshot\":\"true\"}" : ",\"snapshot\":\"false\"}");
    buffer_add_text(out, ",\"transaction\":null,\"op\":\"");
    buffer_add_char(out, op);
    buffer_add_char(out, '"');
    add_times(out, clock_now());
    buffer_add_char(out, '}');
}

/* Returns the first field whose type cannot hold its value, or NULL. */
static const Field *add_struct(Events *events, const Struct *shape, const Field *fields, const Value *row, Buffer *out)
{
    events->conversion.out = out;
    buffer_add_text(out, row ? "{" : "null");
    for (size_t i = 0; row && i < shape->count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        buffer_add(out, shape->labels.data + shape->starts[i], shape->starts[i + 1] - shape->starts[i]);
        if (!field_add_value(&fields[i], &row[fields[i].index], &events->conversion))
            return &fields[i];
    }
    if (row)
        buffer_add_char(out, '}');
    return NULL;
}

/* Returns fields in which the misfit is text, for this event alone. */
static const Field *vary(Events *events, Layout *layout, const Struct *shape, const Field *fields, const Field *misfit)
{
    if (!layout->warned)
        log_warning("column \"%s\" of \"%s\".\"%s\" has a value that its Debezium type cannot hold, so goes as text",
                    misfit->column->name, layout->table->schema, layout->table->name);
    layout->warned = true;
    memmove(events->varied, fields, shape->count * sizeof *fields);
    field_use_text(&events->varied[misfit - fields]);
    return events->varied;
}

static Buffer *begin_schema(Buffer *out)
{
    buffer_clear(out);
    buffer_add_text(out, "{\"schema\":");
    return out;
}

/* Follows the schema in `whole` with the payload. Returns whichever of the two the settings call for. */
static const Buffer *wrap(const Events *events, Buffer *whole, const Buffer *payload)
{
    if (!events->settings.schemas)
        return payload;
    buffer_add_text(whole, ",\"payload\":");
    buffer_add(whole, payload->data, payload->size);
    buffer_add_char(whole, '}');
    return whole;
}

/* NULL if the table has no key, or there is no row. */
static const Key *make_key(Events *events, Layout *layout, const Value *row, Key *key)
{
    const Struct *shape = &layout->key;
    if (!row || shape->count == 0)
        return NULL;
    const Field *fields = shape->fields, *misfit;
    while (buffer_clear(&key->payload), (misfit = add_struct(events, shape, fields, row, &key->payload)))
        fields = vary(events, layout, shape, fields, misfit);
    begin_schema(&key->whole);
    if (fields != shape->fields)
        layout_add_key_schema(layout, fields, &key->whole);
    else
        buffer_add(&key->whole, shape->schema.data, shape->schema.size);
    wrap(events, &key->whole, &key->payload);
    return key;
}

static const Field *begin_payload(Events *events, const Change *change, const Field *fields)
{
    const Struct *shape = &change->layout->row;
    Buffer *out = &events->payload;
    buffer_clear(out);
    buffer_add_text(out, "{\"before\":");
    const Field *misfit = add_struct(events, shape, fields, change->before, out);
    buffer_add_text(out, ",\"after\":");
    misfit = misfit ? misfit : add_struct(events, shape, fields, change->after, out);
    buffer_add_char(out, ',');
    return misfit;
}

static const Buffer *make_value(Events *events, const Change *change)
{
    const Struct *shape = &change->layout->row;
    const Field *fields = shape->fields;
    for (const Field *misfit; (misfit = begin_payload(events, change, fields));)
        fields = vary(events, change->layout, shape, fields, misfit);
    end_payload(events, change->entry, change->layout, change->op);
    begin_schema(&events->value);
    if (fields != shape->fields)
        layout_add_envelope_schema(change->layout, fields, &events->value);
    else if (events->settings.schemas)
        buffer_add(&events->value, shape->schema.data, shape->schema.size);
    return wrap(events, &events->value, &events->payload);
}

static bool send_change(Events *events, const Change *change, Error *error)
{
    Event event = {.topic = change->layout->topic, .value = make_value(events, change)};
    if (change->key)
        event.key = events->settings.schemas ? &change->key->whole : &change->key->payload;
    if (change->other_key) {
        event.header = change->op == 'd' ? "__debezium.newkey" : "__debezium.oldkey";
        event.other_key = &change->other_key->payload;
    }
    if (!events->sink(events->context, &event, error))
        return false;
    event.value = NULL;
    return change->op != 'd' || !event.key || !events->settings.tombstones ||
           events->sink(events->context, &event, error);
}

static bool check_decoded(const Table *table, const Value *row, Error *error)
{
    for (size_t i = 0; row && i < table->column_count; i++) {
        if (row[i].state == VALUE_UNDECODED)
            return value_refuse_undecoded(table, i, error);
    }
    return true;
}

/* Readers would keep a row under a key that it no longer has. */
static bool check_identity(const Layout *layout, const Entry *entry, Error *error)
{
    const Table *table = layout->table;
    const bool replaces_row = entry->kind == ENTRY_UPDATE || entry->kind == ENTRY_DELETE;
    if (!replaces_row || entry->old_row || layout->key.count == 0 || table->has_replica_key)
        return true;
    return error_set(error, ERROR_UNSUPPORTED,
                     "Set the table's REPLICA IDENTITY to FULL, then load it again or exclude its updates and deletes.",
                     "cannot tell the old key of a row of \"%s\".\"%s\", because the log does not hold it",
                     table->schema, table->name);
}

static const Value *fill_unchanged(Events *events, const Entry *entry)
{
    if (!entry->old_row || !entry->new_row)
        return entry->new_row;
    for (size_t i = 0; i < entry->table->column_count; i++) {
        const bool known = entry->new_row[i].state == VALUE_UNCHANGED && value_has_data(&entry->old_row[i]);
        events->filled[i] = known ? entry->old_row[i] : entry->new_row[i];
    }
    return events->filled;
}

static bool keys_differ(const Key *left, const Key *right)
{
    return left && right &&
           (left->payload.size != right->payload.size ||
            memcmp(left->payload.data, right->payload.data, left->payload.size) != 0);
}

static bool add_row(Events *events, const Entry *entry, Error *error)
{
    static const char OPS[] = {[ENTRY_INSERT] = 'c', [ENTRY_UPDATE] = 'u', [ENTRY_DELETE] = 'd', [ENTRY_RELOAD] = 'r'};
    Layout *layout = layout_of(events, entry->transaction, entry->table);
    const Value *before = entry->old_row, *after = fill_unchanged(events, entry);
    if (!check_decoded(entry->table, before, error) || !check_decoded(entry->table, after, error) ||
        !check_identity(layout, entry, error))
        return false;
    const Key *old_key = make_key(events, layout, before, &events->old_key);
    const Key *new_key = make_key(events, layout, after, &events->new_key);
    if (keys_differ(old_key, new_key))
        return send_change(events, &(Change){layout, entry, 'd', before, NULL, old_key, new_key}, error) &&
               send_change(events, &(Change){layout, entry, 'c', NULL, after, new_key, old_key}, error);
    const Change change = {layout, entry, OPS[entry->kind], before, after, after ? new_key : old_key, NULL};
    return send_change(events, &change, error);
}

static bool add_truncates(Events *events, const Entry *entry, Error *error)
{
    for (size_t i = 0; i < entry->table_count; i++) {
        const Change change = {layout_of(events, entry->transaction, entry->tables[i]), entry, .op = 't'};
        if (!send_change(events, &change, error))
            return false;
    }
    return true;
}

static bool add_message(Events *events, const Entry *entry, Error *error)
{
    Key *key = &events->new_key;
    buffer_clear(&key->payload);
    buffer_add_text(&key->payload, "{\"prefix\":");
    json_add_text(&key->payload, entry->prefix);

    buffer_clear(&events->payload);
    buffer_add_text(&events->payload, "{\"message\":");
    buffer_add(&events->payload, key->payload.data, key->payload.size);
    buffer_add_text(&events->payload, ",\"content\":");
    base64_add(&events->payload, entry->content.data, entry->content.size);
    buffer_add_text(&events->payload, "},");
    end_payload(events, entry, NULL, 'm');
    buffer_add_char(&key->payload, '}');

    buffer_add_text(begin_schema(&key->whole), MESSAGE_KEY_SCHEMA);
    buffer_add_text(begin_schema(&events->value), MESSAGE_SCHEMA);
    char *topic = topic_name(prefix_of(events, entry->transaction), "message", NULL);
    const Event event = {topic, wrap(events, &key->whole, &key->payload),
                         .value = wrap(events, &events->value, &events->payload)};
    const bool sent = events->sink(events->context, &event, error);
    free(topic);
    return sent;
}

bool events_add(Events *events, const Entry *entry, Error *error)
{
    if (entry_is_row(entry->kind))
        return add_row(events, entry, error);
    if (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY)
        return add_truncates(events, entry, error);
    if (entry->kind == ENTRY_BEGIN)
        begin_transaction(events, entry->transaction);
    return entry->kind != ENTRY_MESSAGE || add_message(events, entry, error);
}
