/* The input is a list of changes to a small sound store: an offset u32 and a byte each. The meta pages are
 * spared, since a fault there is waited on as a write in progress. */
#include "common/base/cursor.h"
#include "common/io/folder.h"
#include "dict/store/pages.h"
#include "dict/store/store.h"

#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    KEYS = 300,
    LARGE_VALUE_SIZE = 5000,
};

static void make_sample(Buffer *sample)
{
    static const uint8_t value[LARGE_VALUE_SIZE];
    char folder[] = "/tmp/placer-fuzz-XXXXXX";
    Store *store = NULL;
    Error error;
    if (!mkdtemp(folder) || !store_open(folder, &store, &error))
        abort();
    for (uint32_t number = 0; number < KEYS; number++) {
        Key key = key_in(1, SPACE_ROW);
        key_add(&key, number, sizeof number);
        store_put(store, &key, value, number % 100 == 0 ? sizeof value : number % 30);
        if (number % 100 == 99 && !store_commit(store, &error))
            abort();
    }
    store_close(store);
    if (!file_load(path_format("%s/data.mdb", folder).text, SIZE_MAX, sample, &error) || !folder_remove(folder, &error))
        abort();
}

static bool read_value(void *sum, const Key *key, Datum value)
{
    *(size_t *)sum += key->bytes[key->size - 1] + (value.size > 0 ? value.bytes[value.size - 1] : 0);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Buffer sample;
    static File file;
    Error error;
    if (!file.path && !file_open_scratch(&file, NULL, &error))
        abort();
    if (sample.size == 0)
        make_sample(&sample);
    const size_t spared = 2 * (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *changed = memory_copy(sample.data, sample.size);
    for (Cursor cursor = cursor_over(data, size); cursor.left > sizeof(uint32_t);) {
        const size_t offset = spared + cursor_u32(&cursor) % (sample.size - spared);
        changed[offset] ^= cursor_u8(&cursor);
    }
    size_t sum = 0;
    if (!file_write_at(&file, changed, sample.size, 0, &error) ||
        (!pages_check(&file, NULL, read_value, &sum, &error) && error.kind != ERROR_CORRUPT))
        abort();
    free(changed);
    return 0;
}
