#include "witness/witness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"

static const char *const package_locks[] = {
    "/var/lib/dpkg/lock-frontend",
    "/var/lib/dpkg/lock",
    "/var/lib/rpm/.rpm.lock",
    "/usr/lib/sysimage/rpm/.rpm.lock",
};

/* Taking the lock, however briefly, could make apt fail. */
static bool is_locked(const char *path, pid_t *pid, struct sg_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0 && errno == ENOENT)
        return false;

    int locked = fd < 0 ? -1 : sg_file_writer(fd, 0, 0, pid, NULL);

    if (locked < 0)
        sg_explain(error, "cannot query the lock on %s: %s", path, strerror(errno));
    else if (locked)
        sg_explain(error, "an upgrade is under way: %s is locked", path);
    if (fd >= 0)
        close(fd);
    return locked != 0;
}

/* Our own scan asks it about the kernel, and it then restarts nothing. */
static bool only_looks(pid_t pid)
{
    static const char variable[] = "SLURMGUARD_ONLY_LOOKS=1";
    char environment[4096];
    ssize_t size = sg_process_file(pid, "environ", environment, sizeof(environment));

    return size > 0 && memmem(environment, (size_t)size, variable, sizeof(variable));
}

/* Any user can give the name to a process, even to sudo; not to a Perl that root runs. */
static bool is_needrestart(pid_t pid)
{
    char name[32], program[PATH_MAX];
    struct sg_process process;

    return sg_process_file(pid, "comm", name, sizeof(name)) > 0 &&
           sg_equal(name, "needrestart\n") && sg_process_read(pid, &process) && process.uid == 0 &&
           sg_process_program(pid, program) && sg_starts_with(sg_basename(program), "perl") &&
           !only_looks(pid);
}

bool sg_upgrade_under_way(pid_t *pid, struct sg_error *error)
{
    *pid = 0;
    for (size_t i = 0; i < SG_COUNT(package_locks); i++)
        if (is_locked(package_locks[i], pid, error))
            return true;

    DIR *processes = opendir("/proc");

    if (!processes)
        return !sg_fail(error, "cannot read /proc: %s", strerror(errno));
    for (struct dirent *entry; !*pid && (entry = readdir(processes));) {
        uint64_t number;

        if (sg_take_number(&(const char *){entry->d_name}, INT_MAX, &number) &&
            is_needrestart((pid_t)number))
            *pid = (pid_t)number;
    }
    closedir(processes);
    if (*pid)
        sg_explain(error, "an upgrade is under way: needrestart is running");
    return *pid != 0;
}
