/* File operations with errors that name the file. Everything is created private to the user and close-on-exec. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/io/path.h"

#include <fcntl.h>

/* A zeroed File is closed. */
typedef struct {
    int descriptor;
    char *path;
} File;

/* flags are open(2)'s. A missing file leaves ENOENT in error->system_code. */
MUST_CHECK bool file_open(File *file, const char *path, int flags, Error *error);
/* A nameless scratch file in a folder, or with NULL in TMPDIR. It vanishes when closed. */
MUST_CHECK bool file_open_scratch(File *file, const char *folder, Error *error);
void file_close(File *file);
/* *got is less than size only at the end of the file. */
MUST_CHECK bool file_read_at(const File *file, void *bytes, size_t size, uint64_t offset, size_t *got, Error *error);
/* A short read is ERROR_CORRUPT. */
MUST_CHECK bool file_read_exact(const File *file, void *bytes, size_t size, uint64_t offset, Error *error);
MUST_CHECK bool file_write_at(const File *file, const void *bytes, size_t size, uint64_t offset, Error *error);
/* After a failed sync the file's contents are in doubt: close it and recover. */
/* Hints, which cannot fail. One gives a later sync a head start; the other frees the cache of what is on disk. */
void file_start_writing(const File *file);
void file_drop_cache(const File *file, uint64_t offset, uint64_t size);
MUST_CHECK bool file_sync(const File *file, Error *error);
MUST_CHECK bool file_size(const File *file, uint64_t *size, Error *error);
MUST_CHECK bool file_truncate(const File *file, uint64_t size, Error *error);

/* Writes all of it to a pipe, socket or terminal; name is for the message. */
MUST_CHECK bool descriptor_write(int descriptor, const char *name, const void *bytes, size_t size, Error *error);

/* Appends a whole file of at most limit bytes to contents. */
MUST_CHECK bool file_load(const char *path, size_t limit, Buffer *contents, Error *error);
/* Readers see the old contents or the new. If durable, so does a restart after a power cut. */
MUST_CHECK bool file_replace(const char *path, const void *bytes, size_t size, bool durable, Error *error);
/* Renames, and syncs the new name's folder. */
MUST_CHECK bool file_rename(const char *from, const char *to, Error *error);
/* A file that is already gone is no error. */
MUST_CHECK bool file_remove(const char *path, Error *error);
/* Copies the first size bytes, or with UINT64_MAX all, and syncs the copy. */
MUST_CHECK bool file_copy(const char *from, const char *to, uint64_t size, Error *error);

/* Takes an exclusive lock, held until file_close(). One still held after wait_ms is ERROR_TRANSIENT with EWOULDBLOCK.
 */
MUST_CHECK bool file_lock(File *lock, const char *path, int64_t wait_ms, Error *error);
/* Tests without taking it. */
bool file_is_locked(const char *path);
