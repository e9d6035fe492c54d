#include "apply/postgres/write/copy.h"

#include "apply/postgres/write/dml.h"
#include "common/pg/sql.h"

enum {
    MIN_ROWS = 16, /* COPY has to leave the pipeline, which costs two round trips */
    PIECE_SIZE = 64 * 1024,
};

typedef struct {
    const Table *table;
    const TargetTable *target;
    const RowPair *unsent; /* the first in the piece */
    const RowPair *next;
    const RowPair *end;
    Buffer piece;
} Copy;

bool copy_suits(const Table *table, const TargetTable *target, const RowPair *rows, size_t count)
{
    if (count < MIN_ROWS || target->written_count == 0)
        return false;
    for (const RowPair *row = rows; row < rows + count; row++) {
        for (size_t at = 0; at < table->column_count; at++) {
            const Value *value = &row->new_row[at];
            if (value->state > VALUE_NULL && target->columns[at].written &&
                !(value_is_known(value) && value_is_writable(target, value)))
                return false;
        }
    }
    return true;
}

static void add_text_row(Copy *copy, const Value *row)
{
    Buffer *out = &copy->piece;
    for (size_t at = 0; at < copy->table->column_count; at++) {
        if (!copy->target->columns[at].written)
            continue;
        if (value_has_data(&row[at]))
            sql_add_copy_field(out, row[at].data, row[at].size);
        else
            buffer_add_text(out, "\\N");
        buffer_add_char(out, '\t');
    }
    out->data[out->size - 1] = '\n';
}

static bool add_binary_row(Copy *copy, const Value *row)
{
    const size_t start = copy->piece.size;
    binary_add_u16(&copy->piece, (uint16_t)copy->target->written_count);
    for (size_t at = 0; at < copy->table->column_count; at++) {
        const TargetColumn *column = &copy->target->columns[at];
        if (column->written && !binary_add_value(&copy->piece, column->binary_form, &row[at])) {
            copy->piece.size = start;
            return false;
        }
    }
    return true;
}

static bool start(Copy *copy, bool binary, Session *session, Error *error)
{
    sql_format(&copy->piece, "COPY %s (", copy->target->name);
    dml_add_names(&copy->piece, copy->table, copy->target);
    sql_format(&copy->piece, ") FROM STDIN (FORMAT %s)", binary ? "binary" : "text");
    const bool started = session_copy(session, buffer_text(&copy->piece), binary, error);
    buffer_clear(&copy->piece);
    return started;
}

static bool send_piece(Copy *copy, Session *session, Error *error)
{
    const bool sent = session_copy_rows(session, &copy->piece, (size_t)(copy->next - copy->unsent), error);
    copy->unsent = copy->next;
    buffer_clear(&copy->piece);
    return sent;
}

/* In binary, it ends before the first row that has to go as text. */
static bool run_copy(Copy *copy, bool binary, Session *session, Error *error)
{
    if (!start(copy, binary, session, error))
        return false;
    for (; copy->next < copy->end; copy->next++) {
        if (copy->piece.size >= PIECE_SIZE && !send_piece(copy, session, error))
            return false;
        if (!binary)
            add_text_row(copy, copy->next->new_row);
        else if (!add_binary_row(copy, copy->next->new_row))
            break;
    }
    return send_piece(copy, session, error);
}

static bool has_binary_forms(const Table *table, const TargetTable *target)
{
    for (size_t at = 0; at < table->column_count; at++) {
        if (target->columns[at].written && !target->columns[at].binary_form)
            return false;
    }
    return true;
}

bool copy_rows(const Table *table, const TargetTable *target, const RowPair *rows, size_t count, Session *session,
               Error *error)
{
    Copy copy = {.table = table, .target = target, .unsent = rows, .next = rows, .end = rows + count};
    const bool copied = (!has_binary_forms(table, target) || run_copy(&copy, true, session, error)) &&
                        (copy.next == copy.end || run_copy(&copy, false, session, error));
    buffer_free(&copy.piece);
    return copied;
}
