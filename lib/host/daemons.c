#include "host/daemons.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-login.h>

#include "base/proc.h"
#include "host/bus.h"
#include "host/unit.h"
#include "host/units.h"

static bool is_slurmd(pid_t pid, const struct sg_process *process, const void *data)
{
    char program[PATH_MAX];

    (void)data;
    return sg_equal(process->name, "slurmd") ||
           (sg_process_program(pid, program) && sg_equal(sg_basename(program), "slurmd"));
}

pid_t sg_slurmd_process(pid_t main_pid)
{
    struct sg_process process;

    if (main_pid == 0 || !sg_process_read(main_pid, &process))
        return 0;
    return is_slurmd(main_pid, &process, NULL) ? main_pid
                                               : sg_process_find_child(main_pid, is_slurmd, NULL);
}

struct search {
    struct slurmguard *guard;
    struct sg_names *units;
};

/* Accepts no process, so that it is shown them all. */
static bool note_unit(pid_t pid, const struct sg_process *process, const void *data)
{
    const struct search *search = data;
    char *unit = NULL;

    /* A node may have thousands of steps and of users' daemons, and none of them is a wrapper. */
    if (process->uid == 0 && !sg_starts_with(process->name, "slurmstepd") &&
        sg_slurmd_process(pid) > 0 && sd_pid_get_unit(pid, &unit) >= 0 &&
        sg_ends_with(unit, ".service") && !sg_starts_with(unit, SG_CHECK_UNIT_PREFIX))
        sg_names_add(search->guard, search->units, unit);
    free(unit);
    return false;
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

    *slurmds = (struct sg_daemons){0};
    /* By name too: during a reload the main process is, for a moment, no child of systemd. */
    if (!sg_units_named_slurmd(guard, &candidates, error))
        return false;
    /* Asking systemd for the main process of every service would take ten times as long. */
    if (sg_process_find_child(1, note_unit, &(struct search){guard, &candidates}) < 0)
        return sg_fail(error, "cannot read the children of systemd: %s", strerror(errno));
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
