#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"

static void close_keeping_errno(int fd)
{
    int error = errno;

    close(fd);
    errno = error;
}

ssize_t sg_file_read(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t used = 0;
    ssize_t got = 0;

    if (fd < 0)
        return -1;
    while (used < size - 1 && (got = read(fd, text + used, size - 1 - used)) > 0)
        used += (size_t)got;
    text[used] = '\0';
    close_keeping_errno(fd);
    return got < 0 ? -1 : (ssize_t)used;
}

/* Files in /proc have no size, so this reads again until there is room to spare. */
char *sg_file_load(struct slurmguard *guard, const char *path, size_t *length)
{
    for (size_t size = 4096; size <= SG_FILE_MAX; size *= 4) {
        char *text = sg_allocate(guard, size);
        ssize_t got = text ? sg_file_read(path, text, size) : -1;

        if (got < 0)
            return NULL;
        if (length)
            *length = (size_t)got;
        if ((size_t)got < size - 1)
            return text;
    }
    errno = EFBIG;
    return NULL;
}

static bool sync_folder_of(const char *path)
{
    char *copy = strdup(path);
    int fd = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    /* Some file systems have no such call. */
    bool done = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);

    free(copy);
    if (fd >= 0)
        close_keeping_errno(fd);
    return done;
}

bool sg_file_store(const char *path, const char *text, mode_t mode)
{
    char *draft = NULL;

    if (asprintf(&draft, "%s.XXXXXX", path) < 0)
        return false;

    int fd = mkostemp(draft, O_CLOEXEC);
    bool done = fd >= 0 && dprintf(fd, "%s", text) >= 0 && fchmod(fd, mode) == 0 &&
                fsync(fd) == 0 && rename(draft, path) == 0;
    int cause = errno;

    if (fd >= 0 && !done)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    free(draft);
    errno = cause;
    return done && sync_folder_of(path);
}

bool sg_file_remove(const char *path)
{
    /* A task's file that came back after a power cut would be run again. */
    if (unlink(path) == 0)
        return sync_folder_of(path);
    /* A read-only file system refuses even where there is no such file. */
    return errno == ENOENT ||
           (errno == EROFS && faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0);
}

bool sg_folder_make(const char *path, mode_t mode)
{
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

int sg_folder_write_error(const char *folder)
{
    struct statvfs filesystem;

    if (statvfs(folder, &filesystem) < 0)
        return errno;
    if (filesystem.f_flag & ST_RDONLY)
        return EROFS;
    if ((filesystem.f_blocks && !filesystem.f_bfree) || (filesystem.f_files && !filesystem.f_ffree))
        return ENOSPC;
    return 0;
}

int sg_file_lock(const char *path, sg_usec timeout)
{
    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    sg_usec deadline = sg_now() + timeout;

    if (fd < 0)
        return -1;
    for (uint64_t tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK || sg_now() >= deadline) {
            close_keeping_errno(fd);
            return -1;
        }
        sg_sleep(sg_back_off(SG_MSEC / 4, 20 * SG_MSEC, tries));
    }
    return fd;
}

int sg_file_writer(int fd, off_t start, off_t length, pid_t *holder, off_t *end)
{
    /* Only a write lock conflicts with a read lock, and only a file's writers can take one. */
    struct flock lock = {.l_type = F_RDLCK, .l_start = start, .l_len = length};

    if (fcntl(fd, F_OFD_GETLK, &lock) < 0)
        return -1;
    if (lock.l_type == F_UNLCK)
        return 0;
    *holder = lock.l_pid > 0 ? lock.l_pid : 0;
    if (end)
        *end = lock.l_len ? lock.l_start + lock.l_len : INT64_MAX;
    return 1;
}
