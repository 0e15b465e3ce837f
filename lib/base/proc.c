#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

static bool number_after(const char *status, const char *label, uint64_t max, uint64_t *number)
{
    const char *at = strstr(status, label);

    if (!at)
        return false;
    at += strlen(label);
    return sg_take_number(&at, max, number);
}

/* The kernel escapes line ends in the name, so a name cannot forge a later line. */
bool sg_process_parse(const char *status, struct sg_process *process)
{
    uint64_t parent, uid;

    if (!sg_starts_with(status, "Name:\t") ||
        !number_after(status, "\nPPid:\t", INT_MAX, &parent) ||
        !number_after(status, "\nUid:\t", UINT32_MAX, &uid)) {
        errno = EBADMSG;
        return false;
    }

    const char *name = status + strlen("Name:\t");

    SG_FORMAT(process->name, "%.*s", (int)strcspn(name, "\n"), name);
    process->parent = (pid_t)parent;
    process->uid = (uid_t)uid;
    process->zombie = strstr(status, "\nState:\tZ") != NULL;
    return true;
}

ssize_t sg_process_file(pid_t pid, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];

    SG_FORMAT(path, "/proc/%d/%s", pid, name);
    return sg_file_read(path, text, size);
}

bool sg_process_read(pid_t pid, struct sg_process *process)
{
    char status[1024];

    return sg_process_file(pid, "status", status, sizeof(status)) >= 0 &&
           sg_process_parse(status, process);
}

bool sg_process_belongs_to(pid_t pid, const struct sg_process *process, uid_t uid)
{
    char link[64];
    struct statx program;

    SG_FORMAT(link, "/proc/%d/exe", pid);
    /* The program may lie on a network mount whose server is away. */
    return process->uid == uid &&
           (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_MODE, &program) < 0 ||
            !(program.stx_mode & S_ISUID));
}

bool sg_cut_deleted(char *path)
{
    static const char mark[] = " (deleted)";

    if (!sg_ends_with(path, mark))
        return false;
    path[strlen(path) - strlen(mark)] = '\0';
    return true;
}

static bool read_program_link(pid_t pid, char path[PATH_MAX])
{
    char link[64];

    SG_FORMAT(link, "/proc/%d/exe", pid);

    ssize_t length = readlink(link, path, PATH_MAX - 1);

    if (length >= 0)
        path[length] = '\0';
    return length >= 0;
}

bool sg_process_program(pid_t pid, char path[PATH_MAX])
{
    if (!read_program_link(pid, path))
        return false;
    sg_cut_deleted(path);
    return true;
}

bool sg_process_program_is_replaced(pid_t pid)
{
    char path[PATH_MAX];

    return read_program_link(pid, path) && sg_cut_deleted(path);
}

static bool has_ended(void)
{
    return errno == ENOENT || errno == ESRCH;
}

static int is_numbered(const struct dirent *entry)
{
    return entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
}

/* Returns `pid` if it lives and is wanted, 0 if not, or -1. */
static pid_t try_process(pid_t pid, pid_t parent, sg_child_filter *wanted, const void *data)
{
    struct sg_process process;

    if (!sg_process_read(pid, &process))
        return -1;
    if (process.zombie || (parent && process.parent != parent))
        return 0;
    return wanted(pid, &process, data) ? pid : 0;
}

/* /proc goes on from the last PID, not from a count, so it skips nothing. `parent` 0: any. */
static pid_t find_among_all(pid_t parent, sg_child_filter *wanted, const void *data)
{
    DIR *all = opendir("/proc");
    pid_t found = 0;

    if (!all)
        return -1;
    for (struct dirent *entry; found == 0 && (entry = readdir(all));) {
        if (is_numbered(entry))
            found = try_process((pid_t)strtol(entry->d_name, NULL, 10), parent, wanted, data);
        if (found < 0 && has_ended())
            found = 0;
    }
    closedir(all);
    return found;
}

pid_t sg_process_find(sg_child_filter *wanted, const void *data)
{
    return find_among_all(0, wanted, data);
}

/* Fails if the thread or a listed child is gone, once the whole list is read. */
static pid_t find_under_thread(const char *threads, const char *thread, sg_child_filter *wanted,
                               const void *data)
{
    char path[PATH_MAX], *list = NULL;
    pid_t found = 0;

    SG_FORMAT(path, "%s/%s/children", threads, thread);

    FILE *file = fopen(path, "re");

    if (!file)
        return -1;

    const char *at = getline(&list, &(size_t){0}, file) > 0 ? list : "";

    if (!feof(file))
        found = -1;
    for (uint64_t child; found == 0 && sg_take_number(&at, INT_MAX, &child); at += strspn(at, " "))
        found = try_process((pid_t)child, 0, wanted, data);
    free(list);
    fclose(file);
    return found;
}

/*
 * The kernel's lists of threads and of their children cost the same however many other processes
 * run. But when an entry ends while a list is read, the list may skip another; only then, or
 * without CONFIG_PROC_CHILDREN, are all processes read.
 */
pid_t sg_process_find_child(pid_t pid, sg_child_filter *wanted, const void *data)
{
    char path[64];
    struct dirent **threads;
    pid_t found = 0;

    SG_FORMAT(path, "/proc/%d/task", pid);

    int count = scandir(path, &threads, is_numbered, NULL);

    if (count < 0)
        return has_ended() ? 0 : -1;
    /* Backwards, as a thread that ends leaves its children to the first. */
    while (count-- > 0) {
        if (found == 0)
            found = find_under_thread(path, threads[count]->d_name, wanted, data);
        free(threads[count]);
    }
    free((void *)threads);
    return found < 0 ? find_among_all(pid, wanted, data) : found;
}

int sg_process_watch(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}
