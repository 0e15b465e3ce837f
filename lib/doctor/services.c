/* The services that jobs depend on, beside slurmd, whether they are guarded or not. */
#include "doctor/doctor.h"

#include <fnmatch.h>

#include "slurm/preflight.h"
#include "systemd/units.h"

/* Not guarded by default, as only the site knows whether its jobs use them. */
static bool can_break_jobs(const char *unit)
{
    static const char *const patterns[] = {
        /* Containers */
        "containerd.service",
        "crio.service",
        "docker.service",
        /* Users, groups and Kerberos tickets */
        "gssproxy.service",
        "nslcd.service",
        "rpc-gssd.service",
        "sssd.service",
        "winbind.service",
        /* File systems */
        "autofs.service",
        "beegfs-client.service",
        "ceph-fuse@*.service",
        "gpfs.service",
        "openafs-client.service",
        /* Shared GPUs */
        "nvidia-mps*.service",
    };

    for (size_t i = 0; i < SG_COUNT(patterns); i++)
        if (fnmatch(patterns[i], unit, 0) == 0)
            return true;
    return false;
}

static const char *add_label(struct slurmguard *guard, const char *line, const char *unit)
{
    return sg_text(guard, "%s %s", line, sg_label(guard, unit));
}

static void note_unguarded(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_names loaded = {0}, unguarded = {0};
    const char *line = "units =";

    SG_EACH (pattern, &checkup->settings->units)
        line = add_label(guard, line, *pattern);
    sg_units_loaded(guard, "*.service", can_break_jobs, &loaded, NULL);
    SG_EACH (unit, &loaded) {
        struct sg_processes processes;

        if (sg_names_has(&checkup->guarded.all, *unit) ||
            !sg_unit_processes(guard, *unit, &processes, NULL) || processes.count == 0)
            continue;
        sg_names_add(guard, &unguarded, *unit);
        line = add_label(guard, line, *unit);
    }
    if (unguarded.count)
        sg_note(
            checkup, "unguarded-services", guard->config_file,
            sg_text(guard,
                    "Set this line in the section [restart], and then run slurmguard enable: %s",
                    line),
            "slurmguard does not guard %s. A restart of such a service can break the running jobs "
            "that use it.",
            sg_enumerate(guard, &unguarded));
}

static void check_guarded(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_names unknown = {0};
    struct sg_error error;
    struct sg_unit unit;

    SG_EACH (name, &checkup->guarded.all) {
        if (sg_find_daemon(&checkup->slurmds, *name) || !sg_unit_read(guard, *name, &unit, NULL))
            continue;
        if (sg_equal(unit.load_state, "not-found") &&
            sg_names_has(&checkup->settings->units, *name))
            sg_names_add(guard, &unknown, *name);
        else if (unit.state == SG_UNIT_RUNNING && !sg_preflight_unit(&unit, &error))
            sg_problem(checkup, "preflight", unit.file, SG_REMOVE_CAUSE,
                       "slurmguard will not restart %s: %s", *name, error.text);
    }
    if (unknown.count)
        sg_note(checkup, "unknown-unit", guard->config_file,
                "Correct the spelling. For a service that only some nodes have, write a glob such "
                "as name*.",
                "The key units names %s, which this node does not have.",
                sg_enumerate(guard, &unknown));
}

void sg_check_services(struct sg_checkup *checkup)
{
    check_guarded(checkup);
    note_unguarded(checkup);
}
