/* Keys in the store: an owner, a space, then big-endian numbers, so that they sort as numbers do. The owner is the
 * number of a database's load, or NO_OWNER. dict/README.md lists what each space holds. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* These letters are stored. */
typedef enum {
    SPACE_VERSION = 'V',
    SPACE_STATE = 'P',
    SPACE_DATABASE = 'D',
    SPACE_FILE = 'F',
    SPACE_SHADOW = 'S',
    SPACE_COMMITTED = 'C',
    SPACE_EARLY = 'E',
    SPACE_ROW = 'R',
    SPACE_INDEX = 'X',
    SPACE_DEPENDENCY = 'N',
    SPACE_MISSING = 'M',
    SPACE_DEFINITION = 'B',
    SPACE_MENTION = 'A',
    SPACE_HISTORY = 'H',
} Space;

enum {
    NO_OWNER = 0,
    KEY_MAX_SIZE = 31,
    KEY_HEAD_SIZE = 5,
};

typedef struct {
    uint8_t bytes[KEY_MAX_SIZE + 1]; /* a scan adds one byte to step past a key */
    size_t size;
} Key;

static inline void key_add(Key *key, uint64_t number, size_t size)
{
    assert(key->size + size <= sizeof key->bytes);
    for (size_t i = size; i-- > 0;)
        key->bytes[key->size++] = (uint8_t)(number >> (8 * i));
}

static inline Key key_in(uint32_t owner, Space space)
{
    Key key = {0};
    key_add(&key, owner, sizeof owner);
    key_add(&key, space, 1);
    return key;
}

/* The number that key_add() put at that offset. */
static inline uint64_t key_number(const Key *key, size_t offset, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | key->bytes[offset + i];
    return number;
}

static inline int key_compare(const Key *left, const Key *right)
{
    const int order = memcmp(left->bytes, right->bytes, left->size < right->size ? left->size : right->size);
    return order != 0 ? order : (left->size > right->size) - (left->size < right->size);
}
