/* /proc, as far as slurmguard reads it. */
#include "world.h"

#include <errno.h>
#include <inttypes.h>
#include <systemd/sd-login.h>
#include <unistd.h>

static const struct process systemd = {.pid = 1, .name = "systemd"};

/* `rest` receives what follows "/proc/PID/". */
static const struct process *process_in(const char *path, const char **rest)
{
    char *end;
    pid_t pid = (pid_t)strtol(path + strlen("/proc/"), &end, 10);
    const struct process *process = find_process(current->node, pid);

    *rest = end + (*end == '/');
    return pid == 1 ? &systemd : process && process->parent ? process : NULL;
}

SG_PRINTF(2, 3) static void add(struct file *file, const char *format, ...)
{
    char text[256];
    va_list list;

    va_start(list, format);
    int length = vsnprintf(text, sizeof(text), format, list);

    va_end(list);
    write_at(file, file->size, text, (size_t)length);
}

static void add_maps(const struct process *process, struct file *file)
{
    bool is_replaced = process->library != current->node->library;

    if (is_replaced || world.stays_stale)
        add(file, "7f00-7f10 r-xp 00000000 08:01 %u /usr/lib/libc.so.6 (deleted)\n",
            is_replaced ? 100 + process->library : 1);
}

bool read_proc(const char *path, struct file *file)
{
    static const char arguments[] = "/usr/sbin/slurmd\0--systemd";
    const char *name;
    const struct process *process = process_in(path, &name);

    if (sg_ends_with(path, "/boot_id")) {
        add(file, "boot-%" PRIu64 "\n", current->node->clock_origin);
    } else if (!process) {
        return false;
    } else if (sg_equal(name, "status")) {
        add(file, "Name:\t%s\nState:\tS\nPPid:\t%d\nUid:\t0\n", process->name, process->parent);
    } else if (sg_equal(name, "comm")) {
        add(file, "%s\n", process->name);
    } else if (sg_ends_with(name, "/children")) {
        EACH_LINKED(child, current->node->processes)
        if (child->parent == process->pid)
            add(file, "%d ", child->pid);
    } else if (sg_equal(name, "maps")) {
        add_maps(process, file);
    } else if (sg_equal(name, "cmdline")) {
        write_at(file, 0, arguments, sizeof(arguments));
    } else if (sg_equal(name, "cgroup")) {
        add(file, "0::/system.slice/%s\n", process->unit ? process->unit->name : "other.scope");
    } else {
        return sg_equal(name, "environ");
    }
    return true;
}

bool list_proc(const char *path, void (*add_name)(void *list, const char *name), void *list)
{
    bool is_top = sg_equal(path, "/proc");
    const char *rest = "";
    const struct process *owner = is_top ? &systemd : process_in(path, &rest);
    char name[16];

    if (!owner || !(is_top || sg_equal(rest, "task")))
        return false;
    SG_FORMAT(name, "%d", owner->pid);
    add_name(list, name);
    EACH_LINKED(process, current->node->processes)
    if (is_top && process->parent && SG_FORMAT(name, "%d", process->pid))
        add_name(list, name);
    return true;
}

FAKE(ssize_t, readlink, const char *path, char *target, size_t size)
{
    const char *name;
    const struct process *process = sg_starts_with(path, "/proc/") ? process_in(path, &name) : NULL;

    if (!process || !sg_equal(name, "exe"))
        return fail_with(ENOENT);
    return snprintf(target, size, "/usr/sbin/%s",
                    sg_equal(process->name, "needrestart") ? "perl" : process->name);
}

/* Its name with _FORTIFY_SOURCE. */
ssize_t __wrap___readlink_chk(const char *path, char *target, size_t size);
ssize_t __wrap___readlink_chk(const char *path, char *target, size_t size)
{
    return __wrap_readlink(path, target, size);
}

FAKE(int, sd_pid_get_unit, pid_t pid, char **unit)
{
    const struct process *process = pid ? find_process(current->node, pid) : current;

    if (!process)
        return -ESRCH;
    *unit = strdup(process->unit ? process->unit->name : "other.scope");
    return 0;
}
