#include "miner/engine/commit/books.h"

#include "common/base/text.h"
#include "common/json/parse.h"
#include "common/pg/own_objects.h"
#include "common/queue/entry.h"
#include "miner/engine/commit/walk.h"

enum {
    MAX_TAG_LENGTH = 255,
    MAX_TAG_NOTES_SIZE = 16 * 1024,
};

Book book_of(const Relation *relation)
{
    if (!relation->is_own)
        return BOOK_NONE;
    if (relation->kind != RELATION_TABLE)
        return BOOK_OTHER;
    if (strcmp(relation->name, PROGRESS_TABLE) == 0)
        return BOOK_PROGRESS;
    return strcmp(relation->name, TRIGGER_TABLE) == 0 ? BOOK_DDL : BOOK_OTHER;
}

/* Leaves one column's text in `text`, which is empty if the column has none. */
static bool read_column(const Relation *relation, int column, WalBytes tuple, const ToastSource *toast, Buffer *text,
                        Error *error)
{
    Tuple parsed;
    if (!tuple_from_record(tuple.data, tuple.size, &parsed, error) ||
        !row_plan_render(relation->plan, &parsed, ROW_UPDATED, toast, text, error))
        return false;
    Cursor values = cursor_over(text->data, text->size);
    WalBytes found = {0};
    for (int at = 0; at <= column; at++) {
        const Value value = {.state = (ValueState)cursor_u8(&values)};
        found = value_has_data(&value) ? wal_take(&values, cursor_u32(&values), 1) : (WalBytes){0};
    }
    if (found.size > 0)
        memmove(text->data, found.data, found.size);
    text->size = found.size;
    return true;
}

bool books_read_ddl(const Relation *ddl, WalBytes tuple, const ToastSource *toast, json_t **texts, Error *error)
{
    Buffer text = {0};
    const bool read = read_column(ddl, 0, tuple, toast, &text, error);
    *texts = read ? tree_parse(buffer_text(&text)) : NULL;
    buffer_free(&text);
    if (!read || json_is_array(json_object_get(*texts, "changes")))
        return read;
    json_decref(*texts);
    return error_set(error, ERROR_UNSUPPORTED, NULL, "a row of placer.ddl is not one that the DDL trigger writes");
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
    Error misfit;
    Buffer tag = {0};
    if (read_column(progress, table_column_index(progress->table, "tag"), tuple, NULL, &tag, &misfit) &&
        tag.size <= MAX_TAG_LENGTH && text_starts_with(buffer_text(&tag), "placer:"))
        add_note(tags, xid, buffer_text(&tag));
    buffer_free(&tag);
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
