#include "apply/debezium/layout.h"

#include "apply/debezium/events.h"
#include "apply/debezium/schema.h"
#include "common/base/text.h"
#include "common/json/print.h"

#include <stdlib.h>

enum {
    LONGEST_TOPIC = 249
};

/* clang-format off */
#define CONNECTOR(name) TYPE("struct") ",\"name\":\"io.debezium.connector.postgresql." name "\""
#define TIMES(kind) kind("ts_ms", TYPE("int64")) "," kind("ts_us", TYPE("int64")) "," kind("ts_ns", TYPE("int64"))
#define SOURCE_FIELDS \
    REQUIRED("version", TYPE("string")) "," REQUIRED("connector", TYPE("string")) "," \
    REQUIRED("name", TYPE("string")) "," TIMES(REQUIRED) "," OPTIONAL("snapshot", TYPE("string")) "," \
    REQUIRED("db", TYPE("string")) "," OPTIONAL("sequence", TYPE("string")) "," \
    REQUIRED("schema", TYPE("string")) "," REQUIRED("table", TYPE("string")) "," OPTIONAL("txId", TYPE("int64")) "," \
    OPTIONAL("lsn", TYPE("int64")) "," OPTIONAL("xmin", TYPE("int64")) "," OPTIONAL("commit_scn", TYPE("string"))
#define TRANSACTION_FIELDS \
    REQUIRED("id", TYPE("string")) "," REQUIRED("total_order", TYPE("int64")) "," \
    REQUIRED("data_collection_order", TYPE("int64"))
#define EVENT_FIELDS \
    REQUIRED("source", CONNECTOR("Source") FIELDS(SOURCE_FIELDS)) "," \
    OPTIONAL("transaction", NAMED("struct", "event.block") FIELDS(TRANSACTION_FIELDS)) "," \
    REQUIRED("op", TYPE("string")) "," TIMES(OPTIONAL)
#define MESSAGE_FIELDS OPTIONAL("prefix", TYPE("string")) "," OPTIONAL("content", TYPE("bytes"))

const char MESSAGE_KEY_SCHEMA[] = SCHEMA(CONNECTOR("MessageKey") FIELDS(OPTIONAL("prefix", TYPE("string"))));
const char MESSAGE_SCHEMA[] = SCHEMA(CONNECTOR("MessageValue")
    FIELDS(REQUIRED("message", CONNECTOR("Message") FIELDS(MESSAGE_FIELDS)) "," EVENT_FIELDS));
/* clang-format on */

static uint32_t code_point(const uint8_t *bytes, size_t size)
{
    uint32_t code = bytes[0] & (size == 1 ? 0xFF : 0x7F >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3F);
    return code;
}

/* Debezium makes every other character an underscore. Past ASCII, that would give most names the same topic. */
static void add_topic_part(Buffer *out, const char *part)
{
    for (size_t at = 0, left = strlen(part), size; left > 0; at += size, left -= size) {
        const uint8_t *bytes = (const uint8_t *)part + at;
        size = utf8_character_size(bytes, left);
        size += size == 0;
        if (bytes[0] >= 0x80)
            buffer_format(out, "_u%04x", code_point(bytes, size));
        else
            buffer_add_u8(out, strchr(TOPIC_CHARACTERS, bytes[0]) ? bytes[0] : '_');
    }
}

char *topic_name(const char *prefix, const char *middle, const char *name)
{
    const char *const parts[] = {prefix, middle, name};
    Buffer topic = {0};
    for (size_t i = 0; i < LENGTH_OF(parts) && parts[i]; i++) {
        buffer_add_text(&topic, i > 0 ? "." : "");
        add_topic_part(&topic, parts[i]);
    }
    if (topic.size > LONGEST_TOPIC)
        topic.size = LONGEST_TOPIC;
    return buffer_release(&topic);
}

/* Leaves the struct's schema open for more members. */
static void add_struct_schema(const Layout *layout, const char *role, const Field *fields, size_t count, Buffer *out)
{
    buffer_add_text(out, "{" TYPE("struct") ",\"fields\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        field_add_schema(&fields[i], out);
    }
    buffer_format(out, "],\"name\":\"%s.%s\"", layout->topic, role);
}

void layout_add_key_schema(const Layout *layout, const Field *fields, Buffer *out)
{
    add_struct_schema(layout, "Key", fields, layout->key.count, out);
    buffer_add_text(out, ",\"optional\":false}");
}

void layout_add_envelope_schema(const Layout *layout, const Field *fields, Buffer *out)
{
    static const char *const ROWS[] = {"before", "after"};
    buffer_add_text(out, "{" TYPE("struct") ",\"fields\":[");
    for (size_t i = 0; i < LENGTH_OF(ROWS); i++) {
        add_struct_schema(layout, "Value", fields, layout->row.count, out);
        buffer_format(out, ",\"optional\":true,\"field\":\"%s\"},", ROWS[i]);
    }
    buffer_format(out, EVENT_FIELDS "],\"optional\":false,\"name\":\"%s.Envelope\",\"version\":2}", layout->topic);
}

static void struct_add_field(Struct *shape, Field field)
{
    shape->fields[shape->count++] = field;
    json_add_text(&shape->labels, field.column->name);
    buffer_add_char(&shape->labels, ':');
    shape->starts[shape->count] = (uint32_t)shape->labels.size;
}

static Struct struct_with_room(size_t count)
{
    return (Struct){.fields = memory_zeroed(count + 1, sizeof(Field)),
                    .starts = memory_zeroed(count + 1, sizeof(uint32_t))};
}

static void struct_free(Struct *shape)
{
    free(shape->fields);
    free(shape->starts);
    buffer_free(&shape->labels);
    buffer_free(&shape->schema);
}

Layout *layout_new(const char *prefix, const Table *table, DecimalMode decimals)
{
    Layout *layout = memory_alloc(sizeof *layout);
    *layout = (Layout){.table = table_retain(table),
                       .topic = topic_name(prefix, table->schema, table->name),
                       .key = struct_with_room(table->column_count),
                       .row = struct_with_room(table->column_count)};
    for (size_t i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        Field field = field_of_column(table, i, decimals);
        /* A delete carries only the replica identity, so that must be the key, and nothing else can be required. */
        field.required = table->has_replica_key ? column->replica_key : column->primary_key;
        if (field.required)
            struct_add_field(&layout->key, field);
        if (column->generated != 'v')
            struct_add_field(&layout->row, field);
    }
    layout_add_key_schema(layout, layout->key.fields, &layout->key.schema);
    layout_add_envelope_schema(layout, layout->row.fields, &layout->row.schema);
    buffer_add_text(&layout->names, ",\"schema\":");
    json_add_text(&layout->names, table->schema);
    buffer_add_text(&layout->names, ",\"table\":");
    json_add_text(&layout->names, table->name);
    return layout;
}

void layout_free(void *layout)
{
    Layout *freed = layout;
    if (!freed)
        return;
    table_release(freed->table);
    free(freed->topic);
    buffer_free(&freed->names);
    struct_free(&freed->key);
    struct_free(&freed->row);
    free(freed);
}
