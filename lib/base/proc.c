#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

bool sg_cut_deleted(char *path)
{
    static const char mark[] = " (deleted)";

    if (!sg_ends_with(path, mark))
        return false;
    path[strlen(path) - strlen(mark)] = '\0';
    return true;
}

bool sg_process_program(pid_t pid, char path[PATH_MAX])
{
    char link[64];

    SG_FORMAT(link, "/proc/%d/exe", pid);

    ssize_t length = readlink(link, path, PATH_MAX - 1);

    if (length < 0)
        return false;
    path[length] = '\0';
    sg_cut_deleted(path);
    return true;
}

static bool has_ended(void)
{
    return errno == ENOENT || errno == ESRCH;
}

static pid_t find_among(const char *list, sg_child_filter *wanted, const void *data)
{
    for (uint64_t child; sg_take_number(&list, INT_MAX, &child); list += strspn(list, " ")) {
        struct sg_process process;

        if (!sg_process_read((pid_t)child, &process)) {
            if (!has_ended())
                return -1;
        } else if (!process.zombie && wanted((pid_t)child, &process, data)) {
            return (pid_t)child;
        }
    }
    return 0;
}

/* The kernel lists children by thread. This costs the same however many other processes run. */
pid_t sg_process_find_child(pid_t pid, sg_child_filter *wanted, const void *data)
{
    char path[PATH_MAX], list[4096];
    pid_t found = 0;

    if (access("/proc/thread-self/children", F_OK) < 0) {
        errno = ENOTSUP; /* a kernel without CONFIG_PROC_CHILDREN */
        return -1;
    }
    SG_FORMAT(path, "/proc/%d/task", pid);

    DIR *threads = opendir(path);

    if (!threads)
        return has_ended() ? 0 : -1;
    for (struct dirent *thread; found == 0 && (thread = readdir(threads));) {
        if (thread->d_name[0] == '.')
            continue;
        SG_FORMAT(path, "task/%s/children", thread->d_name);
        if (sg_process_file(pid, path, list, sizeof(list)) >= 0)
            found = find_among(list, wanted, data);
        else if (!has_ended())
            found = -1;
    }
    closedir(threads);
    return found;
}

int sg_process_watch(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}
