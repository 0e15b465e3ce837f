/* What /proc says of one process. On failure these set errno and no message. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct sg_process {
    char name[64]; /* a process chooses its own, so it proves nothing */
    pid_t parent;
    uid_t uid; /* the real one */
    bool zombie;
};

/* Parses the text of /proc/PID/status. */
bool sg_process_parse(const char *status, struct sg_process *process);
bool sg_process_read(pid_t pid, struct sg_process *process);

/* Reads /proc/PID/`name` as sg_file_read() does. */
ssize_t sg_process_file(pid_t pid, const char *name, char *text, size_t size);

/*
 * Whether only that user can have chosen its name, arguments and environment. Anyone can choose
 * them for a set-uid program, and some of those, as sudo, then make root their real user.
 */
bool sg_process_belongs_to(pid_t pid, const struct sg_process *process, uid_t uid);

/* The path that the executable had, even if it was replaced since. */
bool sg_process_program(pid_t pid, char path[PATH_MAX]);
bool sg_process_program_is_replaced(pid_t pid);

/*
 * Returns a living child that `wanted` accepts, 0 if there is none, or -1. None is missed that
 * lives throughout, and `wanted` may be asked twice about one.
 */
typedef bool sg_child_filter(pid_t pid, const struct sg_process *process, const void *data);
pid_t sg_process_find_child(pid_t pid, sg_child_filter *wanted, const void *data);
/* Likewise among all processes, which takes a read for each. */
pid_t sg_process_find(sg_child_filter *wanted, const void *data);

/* A descriptor that becomes readable when the process ends, or -1 (ENOSYS before Linux 5.3). */
int sg_process_watch(pid_t pid);

/* Cuts the kernel's " (deleted)" from the end of a path. True if it was there. */
bool sg_cut_deleted(char *path);
