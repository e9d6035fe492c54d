#include "common/io/file.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/io/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PRIVATE_FILE_MODE = 0600,
    COPY_CHUNK_SIZE = 1024 * 1024,
    LOCK_RETRY_MS = 10,
};

bool file_open(File *file, const char *path, int flags, Error *error)
{
    *file = (File){0};
    const int descriptor = open(path, flags | O_CLOEXEC, PRIVATE_FILE_MODE);
    if (descriptor < 0)
        return error_system(error, "could not open \"%s\"", path);
    *file = (File){.descriptor = descriptor, .path = string_copy(path)};
    return true;
}

bool file_open_scratch(File *file, const char *folder, Error *error)
{
    *file = (File){0};
    if (!folder)
        folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    Path path = path_format("%s/placer-scratch-XXXXXX", folder);
    const int descriptor = mkostemp(path.text, O_CLOEXEC);
    if (descriptor < 0)
        return error_system(error, "could not create a scratch file in \"%s\"", folder);
    unlink(path.text);
    *file = (File){.descriptor = descriptor, .path = string_copy(path.text)};
    return true;
}

void file_close(File *file)
{
    if (file->path)
        close(file->descriptor);
    free(file->path);
    *file = (File){0};
}

bool file_read_at(const File *file, void *bytes, size_t size, uint64_t offset, size_t *got, Error *error)
{
    for (*got = 0; *got < size;) {
        const ssize_t count = pread(file->descriptor, (uint8_t *)bytes + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return error_system(error, "could not read \"%s\"", file->path);
    }
    return true;
}

bool file_read_exact(const File *file, void *bytes, size_t size, uint64_t offset, Error *error)
{
    size_t got;
    if (!file_read_at(file, bytes, size, offset, &got, error))
        return false;
    return got == size ||
           error_set(error, ERROR_CORRUPT, NULL, "\"%s\" ends before byte %" PRIu64, file->path, offset + size);
}

bool file_write_at(const File *file, const void *bytes, size_t size, uint64_t offset, Error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pwrite(file->descriptor, (const uint8_t *)bytes + done, size - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return error_system(error, "could not write \"%s\"", file->path);
    }
    return true;
}

void file_start_writing(const File *file)
{
    (void)sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void file_drop_cache(const File *file, uint64_t offset, uint64_t size)
{
    (void)posix_fadvise(file->descriptor, (off_t)offset, (off_t)size, POSIX_FADV_DONTNEED);
}

bool file_sync(const File *file, Error *error)
{
    return fdatasync(file->descriptor) == 0 || error_system(error, "could not sync \"%s\"", file->path);
}

bool file_size(const File *file, uint64_t *size, Error *error)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return error_system(error, "could not examine \"%s\"", file->path);
    *size = (uint64_t)status.st_size;
    return true;
}

bool file_truncate(const File *file, uint64_t size, Error *error)
{
    return ftruncate(file->descriptor, (off_t)size) == 0 || error_system(error, "could not resize \"%s\"", file->path);
}

bool descriptor_write(int descriptor, const char *name, const void *bytes, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(descriptor, (const uint8_t *)bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN && !stop_requested())
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, 1000);
        else if (errno != EINTR || stop_requested())
            return error_system(error, "could not write to %s", name);
    }
    return true;
}

/* Reads to the end rather than by size, so that a pipe works too. */
static bool read_all(const File *file, size_t limit, Buffer *contents, Error *error)
{
    enum {
        STEP = 16384
    };
    for (const size_t start = contents->size; contents->size - start <= limit;) {
        const ssize_t count = read(file->descriptor, buffer_reserve(contents, STEP), STEP);
        if (count == 0)
            return true;
        if (count > 0)
            contents->size += (size_t)count;
        else if (errno != EINTR)
            return error_system(error, "could not read \"%s\"", file->path);
    }
    return error_set(error, ERROR_CORRUPT, "Check that this is the right file.", "\"%s\" is larger than %zu bytes",
                     file->path, limit);
}

bool file_load(const char *path, size_t limit, Buffer *contents, Error *error)
{
    File file;
    const bool loaded = file_open(&file, path, O_RDONLY, error) && read_all(&file, limit, contents, error);
    file_close(&file);
    return loaded;
}

static bool rename_only(const char *from, const char *to, Error *error)
{
    return rename(from, to) == 0 || error_system(error, "could not rename \"%s\" to \"%s\"", from, to);
}

bool file_replace(const char *path, const void *bytes, size_t size, bool durable, Error *error)
{
    const Path draft = path_format("%s.%d.tmp", path, (int)gettid());
    File file;
    const bool written = file_open(&file, draft.text, O_WRONLY | O_CREAT | O_TRUNC, error) &&
                         file_write_at(&file, bytes, size, 0, error) && (!durable || file_sync(&file, error));
    file_close(&file);
    if (written && (durable ? file_rename : rename_only)(draft.text, path, error))
        return true;
    unlink(draft.text);
    return false;
}

bool file_rename(const char *from, const char *to, Error *error)
{
    return rename_only(from, to, error) && folder_sync(path_parent(to).text, error);
}

bool file_remove(const char *path, Error *error)
{
    return unlink(path) == 0 || errno == ENOENT || error_system(error, "could not remove \"%s\"", path);
}

static bool copy_contents(const File *from, const File *to, uint64_t size, Error *error)
{
    uint8_t *chunk = memory_alloc(COPY_CHUNK_SIZE);
    bool copied = true;
    for (uint64_t offset = 0; copied && offset < size; offset += COPY_CHUNK_SIZE) {
        const size_t part = size - offset < COPY_CHUNK_SIZE ? (size_t)(size - offset) : COPY_CHUNK_SIZE;
        copied = file_read_exact(from, chunk, part, offset, error) && file_write_at(to, chunk, part, offset, error);
    }
    free(chunk);
    return copied;
}

bool file_copy(const char *from, const char *to, uint64_t size, Error *error)
{
    File original = {0};
    File copy = {0};
    const bool copied = file_open(&original, from, O_RDONLY, error) &&
                        (size != UINT64_MAX || file_size(&original, &size, error)) &&
                        file_open(&copy, to, O_WRONLY | O_CREAT | O_TRUNC, error) &&
                        copy_contents(&original, &copy, size, error) && file_sync(&copy, error);
    file_close(&original);
    file_close(&copy);
    return copied;
}

bool file_lock(File *lock, const char *path, int64_t wait_ms, Error *error)
{
    if (!file_open(lock, path, O_RDWR | O_CREAT, error))
        return false;
    const int64_t deadline = clock_ms() + wait_ms;
    while (fcntl(lock->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        if (errno != EAGAIN && errno != EACCES) {
            error_system(error, "could not lock \"%s\"", path);
        } else if (clock_ms() < deadline && signals_sleep(LOCK_RETRY_MS)) {
            continue;
        } else {
            error_set(error, ERROR_TRANSIENT, "Wait for the other process, or stop it.",
                      "another process holds the lock \"%s\"", path);
            error->system_code = EWOULDBLOCK;
        }
        file_close(lock);
        return false;
    }
    return true;
}

bool file_is_locked(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock probe = {.l_type = F_WRLCK};
    const bool locked = fcntl(descriptor, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}
