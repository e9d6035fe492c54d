/* An ordered map in LMDB with one long transaction between commits.
 *
 * Failure is sticky: after the first, reads find nothing and writes do nothing. So callers work on, and ask
 * store_check() before they trust the outcome. A value is borrowed until the next write. */
#pragma once

#include "dict/store/key.h"
#include "dict/types/type.h"

typedef struct Store Store;

enum {
    STORE_FORMAT_VERSION = 1,
};

/* Creates it if need be; with a NULL folder it is a scratch store. Opening checks every page. */
MUST_CHECK bool store_open(const char *folder, Store **store, Error *error);
/* A snapshot of the last commit, which holds pages until it is closed. *store is NULL if there is none. */
MUST_CHECK bool store_open_snapshot(const char *folder, Store **store, Error *error);
/* The same, but only the keys of NO_OWNER are checked and may be read. So it is quick, however large the store. */
MUST_CHECK bool store_open_unowned(const char *folder, Store **store, Error *error);
void store_close(Store *store); /* accepts NULL */
bool store_is_scratch(const Store *store);

MUST_CHECK bool store_commit(Store *store, Error *error);
MUST_CHECK bool store_copy(const char *folder, const char *copy, Error *error);

MUST_CHECK bool store_check(const Store *store, Error *error);
/* These record a caller's own failure, unless there is one already. They return false. */
bool store_fail(Store *store, const Error *error);
bool store_damaged(Store *store, const char *format, ...) PRINTF_LIKE(2, 3);

/* The bytes are NULL if there is no such key. */
Datum store_get(Store *store, const Key *key);
/* The bytes must not be borrowed from the store. */
void store_put(Store *store, const Key *key, const void *bytes, size_t size);
void store_delete(Store *store, const Key *key);
void store_delete_all(Store *store, Key prefix);

/* Visits the keys that start with the prefix, in order. The store may be changed meanwhile. */
typedef struct {
    Key prefix;
    Key key;
    Datum value;
} Scan;

static inline Scan scan_over(Key prefix)
{
    return (Scan){.prefix = prefix};
}

bool store_next(Store *store, Scan *scan);
