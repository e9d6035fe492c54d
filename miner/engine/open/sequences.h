/* Sequence values on their way out. An abort does not take one back, and a value that an aborted transaction logged may
 * cover keys that others commit. So they bypass the transactions, and go with their database's next commit. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/map.h"
#include "common/base/scn.h"

typedef struct {
    Scn scn;
    int64_t last_value;
    uint32_t tablespace;
    uint32_t file;
    uint32_t next_xid; /* at the time: whoever made the file began before this */
    bool is_called;
    bool is_fresh; /* no commit has looked it up yet */
} SequenceValue;

/* A zeroed Sequences is empty. */
typedef struct {
    Map by_file;
    bool has_fresh;
} Sequences;

/* Replaces the file's earlier value. */
void sequences_put(Sequences *sequences, const SequenceValue *value);
void sequences_remove(Sequences *sequences, uint32_t tablespace, uint32_t file);
/* Copies of the fresh values, or of all, in log order; none is fresh afterwards. The caller frees the array. */
SequenceValue *sequences_list(Sequences *sequences, bool all, size_t *count);
/* Drops the values of files that no commit made known, and that no open transaction can have made. */
void sequences_drop_orphans(Sequences *sequences, uint32_t oldest_running_xid);
void sequences_free(Sequences *sequences);

void sequences_save(const Sequences *sequences, Buffer *state);
void sequences_restore(Sequences *sequences, Cursor *state);
