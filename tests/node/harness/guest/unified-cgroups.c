/*
 * Slurm's cgroup/v2 plugin refuses a host that has cgroup v1 mounted too, which it learns from
 * /proc/PID/cgroup. Preloaded, this shows only that file's line for cgroup v2.
 */
#include <fnmatch.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not from fcntl.h, which may rename or wrap them. */
int open(const char *path, int flags, ...);
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

/* The kernel puts that line last. */
static int keep_last_line(int file)
{
    char text[8192] = "";
    ssize_t length = read(file, text, sizeof(text) - 1);
    const char *before = length > 0 ? strstr(text, "\n0::") : NULL;
    const char *line = before ? before + 1 : text;
    int copy = memfd_create("cgroup", MFD_CLOEXEC);

    close(file);
    if (copy >= 0 && pwrite(copy, line, strlen(line), 0) < 0) {
        close(copy);
        return -1;
    }
    return copy;
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    int mode = 0;

    va_start(rest, flags);
    if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)
        mode = va_arg(rest, int);
    va_end(rest);

    int file = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);

    return file >= 0 && fnmatch("/proc/*/cgroup", path, FNM_PATHNAME) == 0 ? keep_last_line(file)
                                                                           : file;
}
