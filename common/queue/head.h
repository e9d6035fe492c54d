/* Where a home's queue ends, and which files it has. */
#pragma once

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/scn.h"
#include "common/io/file.h"

/* Files are named by the commit SCN that their transactions come after, so the first is 0. */
typedef struct {
    Scn file;
    uint64_t size;
    Scn through;     /* every transaction that committed before this is in the queue */
    Scn last_commit; /* of the last transaction in it */
    Timestamp last_time;
} QueueEnd;

typedef struct {
    uint64_t generation; /* changes before the queue is cut back, which tells readers to find their place again */
    QueueEnd end;
    bool is_growing; /* a hint, which a crash leaves standing: the writer has more at hand */
} QueueHead;

typedef struct {
    Scn after; /* its name */
    uint64_t size;
    Timestamp modified;
} QueueFile;

Path queue_folder(const char *home);
Path queue_file_path(const char *home, Scn after);
/* Reads the SCN that begins a name in the queue's folder. */
bool queue_name_parse(const char *name, const char *suffix, Scn *after);
/* Oldest first. The caller frees *files. */
MUST_CHECK bool queue_list(const char *home, QueueFile **files, size_t *count, Error *error);
/* Zeroed if nothing has been written yet. */
MUST_CHECK bool queue_head_load(const char *home, QueueHead *head, Error *error);

void queue_end_encode(Buffer *out, const QueueEnd *end);
QueueEnd queue_end_decode(Cursor *cursor);

/* For the writer and the reader. */
Path queue_head_path(const char *home);
MUST_CHECK bool queue_head_read(const File *file, QueueHead *head, Error *error);
MUST_CHECK bool queue_head_write(const File *file, const QueueHead *head, Error *error);
