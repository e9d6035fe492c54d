/* The writes of the open transaction. LMDB's map can only grow between transactions, so a full one is given up, and
 * replayed from here into a larger map. A zeroed Journal is empty. */
#pragma once

#include "common/base/cursor.h"
#include "common/io/file.h"
#include "dict/store/key.h"
#include "dict/types/type.h"

typedef struct {
    Buffer recent;
    File older; /* runs of writes, each after its size */
    uint64_t older_size;
} Journal;

/* A value without bytes is a deletion. */
void journal_add(Journal *journal, const Key *key, Datum value);
bool journal_is_empty(const Journal *journal);
/* Whether it is time for journal_spill(). */
bool journal_is_large(const Journal *journal);
MUST_CHECK bool journal_spill(Journal *journal, const char *folder, Error *error);

/* Goes on while the visitor returns true. */
typedef bool WriteVisitor(void *context, const Key *key, Datum value);
MUST_CHECK bool journal_replay(const Journal *journal, WriteVisitor *visit, void *context, Error *error);
void journal_clear(Journal *journal);
void journal_free(Journal *journal);
