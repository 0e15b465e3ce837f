#include "systemd/daemons.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-login.h>

#include "base/proc.h"
#include "systemd/bus.h"
#include "systemd/unit.h"
#include "systemd/units.h"

/* systemd keeps a link here for each unit that it has started. It does not promise to. */
#define STARTED_UNITS "/run/systemd/units"
#define STARTED_PREFIX "invocation:"

static bool is_slurmd(pid_t pid, const struct sg_process *process, const void *owner)
{
    char program[PATH_MAX];

    return (sg_equal(process->name, "slurmd") ||
            (sg_process_program(pid, program) && sg_equal(sg_basename(program), "slurmd"))) &&
           sg_process_belongs_to(pid, process, *(const uid_t *)owner);
}

/* A service of root's may run users' programs, and we use slurmd's program and environment. */
static pid_t find_slurmd(pid_t pid, const struct sg_process *process)
{
    return is_slurmd(pid, process, &process->uid)
               ? pid
               : sg_process_find_child(pid, is_slurmd, &process->uid);
}

pid_t sg_slurmd_process(pid_t main_pid)
{
    struct sg_process process;

    return main_pid && sg_process_read(main_pid, &process) ? find_slurmd(main_pid, &process) : 0;
}

struct search {
    struct slurmguard *guard;
    struct sg_processes *found;
};

/* Accepts no process, so that it is shown them all. */
static bool note_slurmd(pid_t pid, const struct sg_process *process, const void *data)
{
    const struct search *search = data;

    /* A node may have thousands of steps and of users' daemons, and none of them is a wrapper. */
    if (process->uid != 0 || sg_starts_with(process->name, "slurmstepd"))
        return false;

    pid_t slurmd = find_slurmd(pid, process);

    if (slurmd > 0)
        SG_ADD(search->guard, search->found, &slurmd);
    return false;
}

/* Asking systemd for the main process of every service would take ten times as long. */
static bool search_processes(struct slurmguard *guard, struct sg_processes *found)
{
    *found = (struct sg_processes){0};
    return sg_process_find_child(1, note_slurmd, &(struct search){guard, found}) == 0;
}

static bool is_any_in_unit(struct slurmguard *guard, const struct sg_processes *processes,
                           const char *unit)
{
    char cgroups[2048];

    SG_EACH (pid, processes)
        if (sg_process_file(*pid, "cgroup", cgroups, sizeof(cgroups)) > 0 &&
            strstr(cgroups, sg_text(guard, "/%s\n", unit)))
            return true;
    return false;
}

bool sg_possible_slurmds(struct slurmguard *guard, struct sg_processes *slurmds)
{
    DIR *started = opendir(STARTED_UNITS);

    if (!started)
        return false;

    bool is_whole = search_processes(guard, slurmds), is_understood = false;

    /* A unit with slurmd's name can have a main process that this search does not find. */
    for (struct dirent *entry; is_whole && (entry = readdir(started));) {
        if (!sg_starts_with(entry->d_name, STARTED_PREFIX))
            continue;

        const char *unit = entry->d_name + strlen(STARTED_PREFIX);

        is_understood = true;
        is_whole = !sg_is_slurmd_name(unit) || is_any_in_unit(guard, slurmds, unit);
    }
    closedir(started);
    return is_whole && is_understood && sg_pool_is_whole(guard, NULL);
}

static void add_service_of(struct slurmguard *guard, pid_t pid, struct sg_names *units)
{
    char *unit = NULL;

    /* Our own units run slurmd for preflight, and a task may run it too. */
    if (sd_pid_get_unit(pid, &unit) >= 0 && sg_ends_with(unit, ".service") &&
        !sg_starts_with(unit, "slurmguard"))
        sg_names_add(guard, units, unit);
    free(unit);
}

static bool read_main_pid(struct slurmguard *guard, const char *unit, pid_t *pid,
                          struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    uint32_t number = 0;

    if (!sg_bus_property(guard, unit, SG_BUS_SERVICE, "MainPID", &reply, error))
        return false;
    sd_bus_message_read(reply, "u", &number);
    sd_bus_message_unref(reply);
    *pid = (pid_t)number;
    return true;
}

bool sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                        struct sg_error *error)
{
    struct sg_names candidates = {0};
    struct sg_processes found;

    *slurmds = (struct sg_daemons){0};
    /* By name too: during a reload the main process is, for a moment, no child of systemd. */
    if (!sg_units_named_slurmd(guard, &candidates, error))
        return false;
    if (!search_processes(guard, &found))
        return sg_fail(error, "cannot read the children of systemd: %s", strerror(errno));
    SG_EACH (pid, &found)
        add_service_of(guard, *pid, &candidates);
    SG_EACH (unit, &candidates) {
        struct sg_daemon slurmd = {*unit, 0};

        if (!read_main_pid(guard, *unit, &slurmd.pid, error))
            return false;
        slurmd.pid = sg_slurmd_process(slurmd.pid);
        if (slurmd.pid < 0)
            return sg_fail(error, "cannot read the children of %s", *unit);
        if (slurmd.pid > 0)
            SG_ADD(guard, slurmds, &slurmd);
    }
    return sg_pool_is_whole(guard, error);
}
