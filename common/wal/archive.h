/* Archived files as people keep them: plain, gzip, lz4, zstd, xz or bzip2, in a folder or behind a restore_command. The
 * contents decide how a file is read, not its suffix. A compressed file that is cut short or damaged is ERROR_CORRUPT.
 */
#pragma once

#include "common/io/file.h"

/* The length of a name without its ".gz", ".lz4", ".zst", ".zstd", ".xz" or ".bz2". */
size_t archive_name_length(const char *name);
/* Looks for a log's name in a folder, bare and with each of those suffixes. */
bool archive_find(const char *folder, const char *name, Path *path);

/* Reads one file from start to end, in bounded memory. */
typedef struct ArchiveFile ArchiveFile;

MUST_CHECK bool archive_open(const char *path, ArchiveFile **file, Error *error);
/* *got is less than size only at the end. A compressed file's checksum is checked on reaching its end. */
MUST_CHECK bool archive_read(ArchiveFile *file, void *bytes, size_t size, size_t *got, Error *error);
/* A plain file may be mapped instead. */
bool archive_is_compressed(const ArchiveFile *file);
void archive_close(ArchiveFile *file); /* accepts NULL */

/* Appends the whole contents, which may be at most limit bytes. */
MUST_CHECK bool archive_load(const char *path, size_t limit, Buffer *contents, Error *error);
