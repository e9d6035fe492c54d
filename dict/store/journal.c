#include "dict/store/journal.h"

#define NO_VALUE UINT32_MAX

enum {
    JOURNAL_MEMORY = 8 << 20,
};

void journal_add(Journal *journal, const Key *key, Datum value)
{
    Buffer *out = &journal->recent;
    buffer_add_u8(out, (uint8_t)key->size);
    buffer_add(out, key->bytes, key->size);
    buffer_add_u32(out, value.bytes ? (uint32_t)value.size : NO_VALUE);
    if (value.bytes)
        buffer_add(out, value.bytes, value.size);
}

static bool write_decode(Cursor *cursor, Key *key, Datum *value)
{
    key->size = cursor_u8(cursor);
    const uint8_t *key_bytes = cursor_take(cursor, key->size);
    const uint32_t size = cursor_u32(cursor);
    *value = size == NO_VALUE ? (Datum){0} : (Datum){cursor_take(cursor, size), size};
    if (!key_bytes || cursor->overrun || key->size > KEY_MAX_SIZE)
        return false;
    memcpy(key->bytes, key_bytes, key->size);
    return true;
}

bool journal_is_empty(const Journal *journal)
{
    return journal->recent.size == 0 && journal->older_size == 0;
}

bool journal_is_large(const Journal *journal)
{
    return journal->recent.size > JOURNAL_MEMORY;
}

bool journal_spill(Journal *journal, const char *folder, Error *error)
{
    const uint64_t size = journal->recent.size;
    if (journal->older_size == 0 && !file_open_scratch(&journal->older, folder, error))
        return false;
    if (!file_write_at(&journal->older, &size, sizeof size, journal->older_size, error) ||
        !file_write_at(&journal->older, journal->recent.data, size, journal->older_size + sizeof size, error))
        return false;
    journal->older_size += sizeof size + size;
    buffer_clear(&journal->recent);
    return true;
}

static bool replay_run(const void *bytes, size_t size, WriteVisitor *visit, void *context)
{
    Cursor cursor = cursor_over(bytes, size);
    Key key;
    Datum value;
    while (write_decode(&cursor, &key, &value)) {
        if (!visit(context, &key, value))
            return false;
    }
    return true;
}

bool journal_replay(const Journal *journal, WriteVisitor *visit, void *context, Error *error)
{
    Buffer run = {0};
    bool read = true;
    bool wanted = true;
    for (uint64_t offset = 0, size = 0; read && wanted && offset < journal->older_size; offset += sizeof size + size) {
        read = file_read_exact(&journal->older, &size, sizeof size, offset, error) &&
               file_read_exact(&journal->older, buffer_reserve(&run, size), size, offset + sizeof size, error);
        wanted = read && replay_run(run.data, size, visit, context);
    }
    buffer_free(&run);
    if (wanted)
        replay_run(journal->recent.data, journal->recent.size, visit, context);
    return read;
}

void journal_clear(Journal *journal)
{
    buffer_clear(&journal->recent);
    file_close(&journal->older);
    journal->older_size = 0;
}

void journal_free(Journal *journal)
{
    journal_clear(journal);
    buffer_free(&journal->recent);
}
