#include "apply/postgres/write/statement.h"

#include "common/pg/sql.h"

#include <limits.h>

void statement_free(Statement *statement)
{
    Buffer *buffers[] = {&statement->sql,     &statement->arrays, &statement->text,     &statement->data,
                         &statement->offsets, &statement->sizes,  &statement->pointers, &statement->set};
    for (size_t at = 0; at < LENGTH_OF(buffers); at++)
        buffer_free(buffers[at]);
}

void statement_begin(Statement *statement, const Table *table, const TargetTable *target, const RowPair *rows,
                     size_t count)
{
    statement->table = table;
    statement->target = target;
    statement->rows = rows;
    statement->row_count = count;
    statement->refused = NULL;
    buffer_clear(&statement->sql);
    buffer_clear(&statement->arrays);
    buffer_clear(&statement->data);
    buffer_clear(&statement->offsets);
    buffer_clear(&statement->sizes);
}

/* Returns its number. */
static size_t begin_parameter(Statement *statement, bool is_null)
{
    buffer_add_u64(&statement->offsets, is_null ? UINT64_MAX : statement->data.size);
    buffer_add_u32(&statement->sizes, 0);
    return statement->offsets.size / sizeof(uint64_t);
}

static const Value *take_value(Statement *statement, size_t row, size_t column, Side side)
{
    const RowPair *pair = &statement->rows[row];
    const Value *value = &(side == OLD_VALUE ? pair->old_row : pair->new_row)[column];
    if (!value_is_writable(statement->target, value)) {
        statement->refused = value;
        statement->refused_column = column;
    }
    return value;
}

static void add_element(Buffer *out, const Value *value)
{
    if (!value_has_data(value)) {
        buffer_add_text(out, "NULL");
        return;
    }
    uint8_t *next = buffer_reserve(out, 2 * (size_t)value->size + 2);
    *next++ = '"';
    for (const char *byte = value->data, *end = byte + value->size; byte < end; byte++) {
        if (*byte == '"' || *byte == '\\')
            *next++ = '\\';
        *next++ = (uint8_t)*byte;
    }
    *next++ = '"';
    out->size = (size_t)(next - out->data);
}

static size_t begin_array(Statement *statement, const char *type)
{
    const size_t number = begin_parameter(statement, false);
    buffer_format(&statement->arrays, "%sunnest($%zu::%s) p%zu", number > 1 ? ", " : "", number, type, number);
    return number;
}

static void end_text_array(Statement *statement)
{
    buffer_add(&statement->data, "}", sizeof "}");
}

static bool add_binary_elements(Statement *statement, size_t column, Side side)
{
    const TargetColumn *target = &statement->target->columns[column];
    Buffer *data = &statement->data;
    const size_t start = data->size;
    /* One dimension, perhaps with nulls, counting from 1. */
    const uint32_t header[] = {1, true, target->type_oid, (uint32_t)statement->row_count, 1};
    for (size_t at = 0; at < LENGTH_OF(header); at++)
        binary_add_u32(data, header[at]);
    for (size_t row = 0; row < statement->row_count; row++) {
        if (!binary_add_value(data, target->binary_form, take_value(statement, row, column, side)) ||
            data->size - start > INT_MAX) {
            data->size = start;
            return false;
        }
    }
    buffer_set_u32(&statement->sizes, statement->sizes.size - sizeof(int), (uint32_t)(data->size - start));
    return true;
}

static void add_text_elements(Statement *statement, size_t column, Side side)
{
    const TargetColumn *target = &statement->target->columns[column];
    for (size_t row = 0; row < statement->row_count; row++) {
        buffer_add_char(&statement->data, (char)(row == 0 ? '{' : target->array_type ? target->delimiter : ','));
        add_element(&statement->data, take_value(statement, row, column, side));
    }
    end_text_array(statement);
}

static void add_array(Statement *statement, size_t column, Side side)
{
    const TargetColumn *target = &statement->target->columns[column];
    const size_t number = begin_array(statement, target->array_type ? target->array_type : "text[]");
    if (!target->binary_form || !add_binary_elements(statement, column, side))
        add_text_elements(statement, column, side);
    buffer_format(&statement->sql, "v.p%zu::%s", number, target->type);
}

void statement_add_value(Statement *statement, size_t column, Side side)
{
    if (statement->row_count > 1) {
        add_array(statement, column, side);
        return;
    }
    const Value *value = take_value(statement, 0, column, side);
    const size_t number = begin_parameter(statement, !value_has_data(value));
    buffer_add(&statement->data, value->data, value_has_data(value) ? value->size : 0);
    buffer_add_char(&statement->data, '\0');
    buffer_format(&statement->sql, "$%zu::%s", number, statement->target->columns[column].type);
}

void statement_add_text(Statement *statement, const char *text)
{
    buffer_format(&statement->sql, "$%zu", begin_parameter(statement, false));
    buffer_add(&statement->data, text, strlen(text) + 1);
}

void statement_add_ordinal(Statement *statement)
{
    const size_t number = begin_array(statement, "integer[]");
    for (size_t row = 0; row < statement->row_count; row++)
        buffer_format(&statement->data, "%c%zu", row ? ',' : '{', row + 1);
    end_text_array(statement);
    buffer_format(&statement->sql, "v.p%zu", number);
}

void statement_add_known_flags(Statement *statement, size_t column)
{
    buffer_format(&statement->sql, "v.p%zu", begin_array(statement, "boolean[]"));
    for (size_t row = 0; row < statement->row_count; row++)
        buffer_format(&statement->data, "%c%d", row ? ',' : '{', value_is_known(&statement->rows[row].new_row[column]));
    end_text_array(statement);
}

/* Says why not. Returns false. */
static bool value_refuse(const Table *table, size_t column, const Value *value, Error *error)
{
    if (value->state == VALUE_UNDECODED)
        return value_refuse_undecoded(table, column, error);
    return error_set(error, ERROR_FAILED,
                     "Use a SQL_ASCII target, which keeps any bytes, or mend the value on the source and delete this "
                     "transaction from the error queue.",
                     "column \"%s\" holds bytes that have no form in the target's encoding",
                     table->columns[column].name);
}

/* NULL on failure. */
static const char *finish(Statement *statement, PgParameters *parameters, Error *error)
{
    if (statement->refused) {
        value_refuse(statement->table, statement->refused_column, statement->refused, error);
        return NULL;
    }
    const size_t count = statement->offsets.size / sizeof(uint64_t);
    const char **values = (const char **)buffer_reserve(&statement->pointers, count * sizeof *values);
    for (size_t at = 0; at < count; at++) {
        const uint64_t offset = load_u64(statement->offsets.data + at * sizeof offset);
        values[at] = offset == UINT64_MAX ? NULL : (const char *)statement->data.data + offset;
    }
    *parameters = (PgParameters){values, (int)count};
    if (statement->row_count == 1)
        return buffer_text(&statement->sql);
    buffer_clear(&statement->text);
    sql_format(&statement->text, "WITH v AS (SELECT %s) %s", buffer_text(&statement->arrays),
               buffer_text(&statement->sql));
    return buffer_text(&statement->text);
}

bool statement_send(Statement *statement, Session *session, int64_t rows, Error *error)
{
    PgParameters parameters;
    const char *sql = finish(statement, &parameters, error);
    return sql && session_send_sized(session, sql, parameters, (const int *)statement->sizes.data, rows, error);
}

PGresult *statement_query(Statement *statement, Session *session, Error *error)
{
    PgParameters parameters;
    const char *sql = finish(statement, &parameters, error);
    return sql ? session_query(session, sql, parameters, error) : NULL;
}
