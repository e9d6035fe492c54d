/* Preloaded into placer by the crash tests. It counts the operations that change files below FAULT_ROOT, in all
 * processes together, and from the FAULT_AT'th does what FAULT_MODE says:
 *
 *   once   that operation fails with EIO
 *   full   that operation and every later one that needs space fail with ENOSPC
 *   cut    the process is killed there, and so is every other at its next operation
 *
 * With FAULT_IMAGE it also records what a disk would hold after a power cut: in that folder, a file named by each
 * inode has its contents, or a folder's "INODE NAME" lines, as they were at its last sync.
 *
 * Apart from all that, every disk seems to have no space left while the file FAULT_NO_SPACE exists. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX + 64];
} Name;

static const char *root, *mode, *image;
static long fault_at;
static atomic_long *counter;

/* The shim's own file operations go straight to the kernel, so that they are neither counted nor failed. */
static int raw_open(const char *path, int flags, mode_t permissions)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, permissions);
}

__attribute__((constructor)) static void start(void)
{
    const char *counter_path = getenv("FAULT_COUNTER"), *at = getenv("FAULT_AT");
    if (!counter_path || !at)
        return;
    const int descriptor = raw_open(counter_path, O_RDWR, 0);
    counter = mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (counter == MAP_FAILED)
        abort();
    close(descriptor);
    fault_at = strtol(at, NULL, 10);
    mode = getenv("FAULT_MODE");
    image = getenv("FAULT_IMAGE");
    root = getenv("FAULT_ROOT");
}

static Name link_of(int descriptor)
{
    Name link;
    snprintf(link.text, sizeof link.text, "/proc/self/fd/%d", descriptor);
    return link;
}

static Name path_of(int descriptor)
{
    Name path = {""};
    return readlink(link_of(descriptor).text, path.text, PATH_MAX) > 0 ? path : (Name){""};
}

static Name image_of(ino_t inode, const char *suffix)
{
    Name name;
    snprintf(name.text, sizeof name.text, "%s/%lu%s", image, (unsigned long)inode, suffix);
    return name;
}

/* Reports are left out: they decide nothing, and their timing would make the count vary. */
static bool is_watched(const char *path)
{
    return root && strncmp(path, root, strlen(root)) == 0 && !strstr(path, "/reports/");
}

static bool fails(const char *path, bool needs_space)
{
    if (!is_watched(path))
        return false;
    const long number = atomic_fetch_add(counter, 1) + 1;
    if (fault_at == 0 || number < fault_at)
        return false;
    if (strcmp(mode, "cut") == 0)
        kill(getpid(), SIGKILL);
    const bool full = strcmp(mode, "full") == 0;
    errno = full ? ENOSPC : EIO;
    return full ? needs_space : number == fault_at;
}

static void record_folder(int descriptor, int copy)
{
    DIR *folder = opendir(link_of(descriptor).text);
    for (const struct dirent *item; folder && (item = readdir(folder));)
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
            dprintf(copy, "%lu %s%s\n", (unsigned long)item->d_ino, item->d_name, item->d_type == DT_DIR ? "/" : "");
    if (folder)
        closedir(folder);
}

static void record_file(int descriptor, int copy)
{
    const int source = raw_open(link_of(descriptor).text, O_RDONLY, 0);
    while (sendfile(copy, source, NULL, INT_MAX) > 0)
        continue;
    close(source);
}

static void record_sync(int descriptor)
{
    struct stat status;
    if (!image || !is_watched(path_of(descriptor).text) || fstat(descriptor, &status) != 0)
        return;
    char suffix[32];
    snprintf(suffix, sizeof suffix, ".%d", getpid());
    const Name draft = image_of(status.st_ino, suffix);
    const int copy = raw_open(draft.text, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (S_ISDIR(status.st_mode))
        record_folder(descriptor, copy);
    else
        record_file(descriptor, copy);
    close(copy);
    syscall(SYS_renameat2, AT_FDCWD, draft.text, AT_FDCWD, image_of(status.st_ino, "").text, 0);
}

/* LMDB writes its meta page through a descriptor that syncs by itself. */
static void record_synchronous_write(int descriptor, const void *bytes, size_t size, off_t offset)
{
    struct stat status;
    if (!image || !(fcntl(descriptor, F_GETFL) & O_DSYNC) || fstat(descriptor, &status) != 0)
        return;
    const int copy = raw_open(image_of(status.st_ino, "").text, O_WRONLY | O_CREAT, 0644);
    syscall(SYS_pwrite64, copy, bytes, size, offset);
    close(copy);
}

/* Keeps the inode of something that is about to lose its name from being used again. */
static void pin(const char *path)
{
    struct stat status;
    if (image && is_watched(path) && lstat(path, &status) == 0)
        syscall(SYS_linkat, AT_FDCWD, path, AT_FDCWD, image_of(status.st_ino, ".pin").text, 0);
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t permissions = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (flags & O_CREAT && access(path, F_OK) != 0 && fails(path, true))
        return -1;
    return raw_open(path, flags, permissions);
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    return fails(path_of(descriptor).text, true) ? -1 : syscall(SYS_write, descriptor, bytes, size);
}

ssize_t writev(int descriptor, const struct iovec *parts, int count)
{
    return fails(path_of(descriptor).text, true) ? -1 : syscall(SYS_writev, descriptor, parts, count);
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    if (fails(path_of(descriptor).text, true))
        return -1;
    record_synchronous_write(descriptor, bytes, size, offset);
    return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

int ftruncate(int descriptor, off_t size)
{
    return fails(path_of(descriptor).text, false) ? -1 : (int)syscall(SYS_ftruncate, descriptor, size);
}

int fsync(int descriptor)
{
    if (fails(path_of(descriptor).text, true))
        return -1;
    record_sync(descriptor);
    return 0;
}

int fdatasync(int descriptor)
{
    return fsync(descriptor);
}

int mkdir(const char *path, mode_t permissions)
{
    if (access(path, F_OK) != 0 && fails(path, true))
        return -1;
    return (int)syscall(SYS_mkdirat, AT_FDCWD, path, permissions);
}

int link(const char *from, const char *to)
{
    return fails(to, true) ? -1 : (int)syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int rename(const char *from, const char *to)
{
    if (fails(to, false))
        return -1;
    pin(to);
    return (int)syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path)
{
    if (fails(path, false))
        return -1;
    pin(path);
    return (int)syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

int rmdir(const char *path)
{
    struct stat status;
    if (fails(path, false))
        return -1;
    if (image && is_watched(path) && lstat(path, &status) == 0) /* a folder cannot be linked, so it is moved away */
        return (int)syscall(SYS_renameat2, AT_FDCWD, path, AT_FDCWD, image_of(status.st_ino, ".pin").text, 0);
    return (int)syscall(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}

int statvfs(const char *path, struct statvfs *status)
{
    const char *marker = getenv("FAULT_NO_SPACE");
    const int descriptor = raw_open(path, O_RDONLY, 0);
    const int result = descriptor < 0 ? -1 : fstatvfs(descriptor, status);
    close(descriptor);
    if (marker && access(marker, F_OK) == 0)
        status->f_bavail = 0;
    return result;
}
