#include "apply/format/sql/statement.h"

#include "apply/format/sql/script.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

enum {
    END_OF_BUILT_IN_OIDS = 10000 /* a type below this, and its operators, are in pg_catalog */
};

const Value *row_before(const Entry *entry, Value *room)
{
    if (entry->old_row)
        return entry->old_row;
    /* The log leaves the old row out when the key is the same. */
    for (size_t i = 0; i < entry->table->column_count; i++) {
        const bool kept = entry->new_row && entry->table->columns[i].replica_key;
        room[i] = kept ? entry->new_row[i] : (Value){.state = VALUE_ABSENT};
    }
    return room;
}

const Value *row_after(const Entry *entry, const Value *before, Value *room)
{
    for (size_t i = 0; i < entry->table->column_count; i++) {
        const bool kept = entry->new_row[i].state == VALUE_UNCHANGED && value_is_known(&before[i]);
        room[i] = kept ? before[i] : entry->new_row[i];
    }
    return room;
}

static bool needs_escape(const Value *value, uint8_t byte)
{
    return byte < 0x20 || byte == 0x7F || (byte >= 0x80 && value->state == VALUE_BYTES);
}

/* Escapes keep a statement on one line, and carry bytes of the server's encoding through a UTF-8 session. */
static void add_escaped(Buffer *out, const Value *value)
{
    buffer_add_text(out, "E'");
    for (size_t i = 0; i < value->size; i++) {
        const uint8_t byte = (uint8_t)value->data[i];
        if (byte == '\n') {
            buffer_add_text(out, "\\n");
        } else if (needs_escape(value, byte)) {
            buffer_format(out, "\\x%02x", byte);
        } else {
            if (byte == '\'' || byte == '\\')
                buffer_add_u8(out, byte);
            buffer_add_u8(out, byte);
        }
    }
    buffer_add_char(out, '\'');
}

static void add_value(Buffer *out, const Value *value)
{
    size_t plain = 0;
    while (plain < value->size && !needs_escape(value, (uint8_t)value->data[plain]))
        plain++;
    if (value->state == VALUE_NULL)
        buffer_add_text(out, "NULL");
    else if (plain == value->size)
        sql_add_literal(out, value->data, value->size);
    else
        add_escaped(out, value);
}

static uint32_t base_type(const Column *column)
{
    return column->base_type_oid ? column->base_type_oid : column->type_oid;
}

/* Types whose values are equal only if their text is. 1.0 and 1.00 are equal, and json has no equality at all. */
static bool equality_is_exact(const Column *column)
{
    /* boolean, bytea, the integers, oid, date, time, the timestamps and uuid */
    static const uint32_t TYPES[] = {16, 17, 20, 21, 23, 26, 1082, 1083, 1114, 1184, 2950};
    for (size_t i = 0; i < LENGTH_OF(TYPES); i++)
        if (TYPES[i] == base_type(column))
            return true;
    return false;
}

/* A test that the key's index can serve. Nothing else is on the search_path, so an extension's operator needs its
 * schema; a type of which that is not known is matched by its text alone. */
static void add_index_test(Buffer *out, const Column *column, const Value *value)
{
    const bool extension = text_ends_with(column->type, ".citext") || text_ends_with(column->type, ".ltree");
    if (extension && base_type(column) == column->type_oid) {
        sql_add_name(out, column->name);
        buffer_format(out, " OPERATOR(%.*s.=) ", (int)(strrchr(column->type, '.') - column->type), column->type);
    } else if (base_type(column) < END_OF_BUILT_IN_OIDS || (column->labels && base_type(column) == column->type_oid)) {
        sql_format(out, "%I = ", column->name);
    } else {
        return;
    }
    add_value(out, value);
    buffer_format(out, "::%s AND ", column->type);
}

static bool is_key(const Table *table, const Column *column)
{
    return table->has_replica_key ? column->replica_key : column->primary_key;
}

static void add_test(Buffer *out, const Table *table, const Column *column, const Value *value)
{
    if (value->state == VALUE_NULL) {
        /* IS NULL would also take a composite value whose fields are all null. */
        sql_format(out, base_type(column) < END_OF_BUILT_IN_OIDS ? "%I IS NULL" : "num_nulls(%I) = 1", column->name);
        return;
    }
    if (equality_is_exact(column)) {
        sql_format(out, "%I = ", column->name);
    } else {
        if (is_key(table, column))
            add_index_test(out, column, value);
        if (value->size == 0)
            sql_format(out, "num_nulls(%I) = 0 AND ", column->name);
        sql_format(out, "concat(%I) COLLATE \"C\" = ", column->name);
    }
    add_value(out, value);
}

static bool is_matched(const RowChange *change, size_t index)
{
    const Column *column = &change->table->columns[index];
    if (!change->before || !value_is_known(&change->before[index]))
        return false;
    return column->replica_key || (!column->generated && (change->exact || !change->table->has_replica_key));
}

static bool is_assigned(const RowChange *change, size_t index)
{
    return change->after && value_is_known(&change->after[index]) && !change->table->columns[index].generated &&
           !(change->before && value_equal(&change->before[index], &change->after[index]));
}

void statement_add_old_row(Buffer *out, const Table *table)
{
    sql_format(out, "pg_temp.old_row(tableoid, %I.*)", table->name);
}

/* Rows with no key can be identical, and then any one of them will do. */
static void add_where(Buffer *out, const RowChange *change)
{
    const Table *table = change->table;
    if (!table->has_replica_key)
        sql_format(out, " WHERE ctid = (SELECT ctid FROM ONLY %I.%I", table->schema, table->name);
    const char *separator = " WHERE ";
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_matched(change, i)) {
            buffer_add_text(out, separator);
            add_test(out, table, &table->columns[i], &change->before[i]);
            separator = " AND ";
        }
    }
    if (!table->has_replica_key)
        buffer_add_text(out, " LIMIT 1)");
    buffer_add_text(out, " AND ");
    statement_add_old_row(out, table);
}

static void add_delete(Buffer *out, const RowChange *change)
{
    sql_format(out, "DELETE FROM ONLY %I.%I", change->table->schema, change->table->name);
    add_where(out, change);
}

/* With a row before, what is not assigned is copied from it. */
static bool is_inserted(const RowChange *change, size_t index)
{
    return change->before ? !change->table->columns[index].generated : is_assigned(change, index);
}

static void add_insert(Buffer *out, const RowChange *change)
{
    const Table *table = change->table;
    size_t count = 0;
    bool overrides = false;
    sql_format(out, "INSERT INTO %I.%I ", table->schema, table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_inserted(change, i))
            sql_format(out, count++ ? ", %I" : "(%I", table->columns[i].name);
        overrides = overrides || table->columns[i].identity == 'a';
    }
    if (count == 0) {
        buffer_add_text(out, "DEFAULT VALUES");
        return;
    }
    buffer_add_text(out, overrides ? ") OVERRIDING SYSTEM VALUE " : ") ");
    const char *separator = change->before ? "SELECT " : "VALUES (";
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_inserted(change, i))
            continue;
        buffer_add_text(out, separator);
        if (is_assigned(change, i))
            add_value(out, &change->after[i]);
        else
            sql_add_name(out, table->columns[i].name);
        separator = ", ";
    }
    buffer_add_text(out, change->before ? " FROM gone" : ")");
}

static void add_update(Buffer *out, const RowChange *change)
{
    const Table *table = change->table;
    const char *separator = " SET ";
    sql_format(out, "UPDATE ONLY %I.%I", table->schema, table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_assigned(change, i)) {
            sql_format(out, "%s%I = ", separator, table->columns[i].name);
            add_value(out, &change->after[i]);
            separator = ", ";
        }
    }
    add_where(out, change);
}

/* UPDATE cannot assign to a GENERATED ALWAYS identity column, but INSERT can. */
static void add_replacement(Buffer *out, const RowChange *change)
{
    buffer_add_text(out, "WITH gone AS (");
    add_delete(out, change);
    buffer_add_text(out, " RETURNING *) ");
    add_insert(out, change);
}

bool statement_add(Buffer *out, const RowChange *change, Error *error)
{
    const Table *table = change->table;
    bool assigns = false;
    bool assigns_identity = false;
    for (size_t i = 0; i < table->column_count; i++) {
        const bool assigned = is_assigned(change, i);
        if ((assigned && change->after[i].state == VALUE_UNDECODED) ||
            (is_matched(change, i) && change->before[i].state == VALUE_UNDECODED))
            return value_refuse_undecoded(table, i, error);
        assigns = assigns || assigned;
        assigns_identity = assigns_identity || (assigned && table->columns[i].identity == 'a');
    }

    const size_t start = out->size;
    if (!change->before)
        add_insert(out, change);
    else if (!change->after)
        add_delete(out, change);
    else if (assigns_identity)
        add_replacement(out, change);
    else if (assigns)
        add_update(out, change);
    else
        return true;
    if (change->after)
        buffer_add_text(out, " RETURNING pg_temp.new_row(tableoid, ctid)");
    script_end_statement(out, start, change->before != NULL);
    return true;
}
