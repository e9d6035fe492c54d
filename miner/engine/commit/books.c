#include "miner/engine/commit/books.h"

#include "common/base/text.h"
#include "common/queue/entry.h"
#include "miner/engine/commit/walk.h"

enum {
    MAX_TAG_LENGTH = 255,
    MAX_TAG_NOTES_SIZE = 16 * 1024,
};

Book book_of(const char *schema, const char *name)
{
    if (schema[0] != 'p' || schema[1] != 'l' || strcmp(schema, "placer") != 0)
        return BOOK_NONE;
    if (strcmp(name, "progress") == 0)
        return BOOK_PROGRESS;
    return strcmp(name, "ddl_text") == 0 ? BOOK_DDL_TEXT : BOOK_OTHER;
}

static json_t *tree_of_values(const Table *table, const Buffer *values)
{
    json_t *row = json_object();
    Cursor cursor = cursor_over(values->data, values->size);
    for (size_t at = 0; at < table->column_count; at++) {
        const Value value = {.state = (ValueState)cursor_u8(&cursor)};
        if (!value_has_data(&value))
            continue;
        const WalBytes text = wal_take(&cursor, cursor_u32(&cursor), 1);
        if (text.data && value.state != VALUE_UNDECODED)
            tree_set(row, table->columns[at].name, json_stringn_nocheck((const char *)text.data, text.size));
    }
    return row;
}

bool books_read_row(const Relation *relation, WalBytes tuple, RowImage image, const ToastSource *toast, json_t **row,
                    Error *error)
{
    Tuple parsed;
    Buffer values = {0};
    const bool read = tuple_from_record(tuple.data, tuple.size, &parsed, error) &&
                      row_plan_render(relation->plan, &parsed, image, toast, &values, error);
    *row = read ? tree_of_values(relation->table, &values) : NULL;
    buffer_free(&values);
    return read;
}

/* Each note is an xid and a string. Only the newest can matter much, so the older half goes when there are many. */
static void add_note(Buffer *tags, uint32_t xid, const char *tag)
{
    if (tags->size > MAX_TAG_NOTES_SIZE) {
        Cursor kept = cursor_over(tags->data, tags->size);
        while (kept.left > MAX_TAG_NOTES_SIZE / 2 && !kept.overrun) {
            cursor_u32(&kept);
            cursor_string(&kept);
        }
        memmove(tags->data, kept.next, kept.left);
        tags->size = kept.left;
    }
    buffer_add_u32(tags, xid);
    buffer_add_string(tags, tag);
}

void books_note_tag(const Relation *progress, uint32_t xid, WalBytes tuple, Buffer *tags)
{
    /* The transaction may have altered the table, which the dictionary learns only at the commit. Then the row may not
     * fit, and it is no apply's. */
    json_t *row;
    Error misfit;
    if (!books_read_row(progress, tuple, ROW_UPDATED, NULL, &row, &misfit))
        return;
    const char *tag = tree_text_or_empty(row, "tag");
    if (text_starts_with(tag, "placer:") && strlen(tag) <= MAX_TAG_LENGTH)
        add_note(tags, xid, tag);
    json_decref(row);
}

const char *books_committed_tag(const Buffer *tags, const WalOutcome *commit)
{
    const char *last = NULL;
    for (Cursor notes = cursor_over(tags->data, tags->size); notes.left > 0 && !notes.overrun;) {
        const uint32_t xid = cursor_u32(&notes);
        const char *tag = cursor_string(&notes);
        if (commit_includes(commit, xid))
            last = tag;
    }
    return last;
}
