/* Notes on what a restart that slurmguard does not make would cost here. */
#include "doctor/doctor.h"

#include "host/slurmd.h"
#include "host/units.h"

#define KEEP_OUT "keep its package out of unattended upgrades, and upgrade it on a drained node"

/* Lines of a unit's files. */
#define KEY(names) "^[ \t]*(" names ")[ \t]*="
#define DEPENDENCY_LINE KEY("Requires|Requisite|BindsTo|PartOf|StopPropagatedFrom") "(.*[ \t])?"
#define CLEAN_START_LINE KEY("ExecStart|Environment|[A-Z_]+") "(.*[ \t\"'=])?-[A-Za-z]*c"

static void note_packages(struct sg_checkup *checkup, const struct sg_unit *unit)
{
    if (sg_starts_with(unit->program, "/usr/") && !sg_starts_with(unit->program, "/usr/local/"))
        sg_note(checkup, "package-restarts", unit->program, KEEP_OUT,
                "an upgrade of its package can restart %s without needrestart, which here can "
                "kill jobs",
                unit->name);
}

static void note_dependency(struct sg_checkup *checkup, const char *dependent, const char *needed,
                            const struct sg_unit *slurmd, bool kills)
{

    struct sg_unit unit;

    if (!sg_unit_read(checkup->guard, dependent, &unit, NULL))
        return;

    const char *origin = sg_find_origin(checkup->guard, &unit,
                                        sg_text(checkup->guard, DEPENDENCY_LINE "%s", needed));

    sg_note(checkup, "dependency", origin, "use Wants= and After= instead, if you can",
            "a restart of %s carries over to %s, so it is guarded too", needed, slurmd->name);
    if (kills && sg_unit_read(checkup->guard, needed, &unit, NULL))
        note_packages(checkup, &unit);
}

static void note_dependencies(struct sg_checkup *checkup, const struct sg_unit *slurmd, bool kills)
{
    struct sg_names reached = {0};

    sg_names_add(checkup->guard, &reached, slurmd->name);
    for (size_t i = 0; i < reached.count; i++) {
        size_t known = reached.count;

        sg_units_needed_by(checkup->guard, reached.at[i], &reached, NULL);
        for (size_t j = known; j < reached.count; j++)
            if (sg_names_has(&checkup->guarded.all, reached.at[j]))
                note_dependency(checkup, reached.at[i], reached.at[j], slurmd, kills);
    }
}

static void note_slurmd(struct sg_checkup *checkup, const struct sg_unit *unit)
{
    bool kills = sg_unit_would_kill(unit, 0);
    struct sg_slurmd slurmd;

    if (kills) {
        sg_note(checkup, "kill-mode", sg_find_origin(checkup->guard, unit, KEY("KillMode")),
                "set KillMode=process, as Slurm's own unit does",
                "with KillMode=%s a restart of %s kills the steps that are in its cgroup",
                unit->kill_mode, unit->name);
    }
    sg_slurmd_describe(checkup->guard, unit->name, &slurmd, NULL);
    if (slurmd.cleans) {
        sg_note(checkup, "clean-start", sg_find_origin(checkup->guard, unit, CLEAN_START_LINE),
                "take -c out of slurmd's options",
                "with -c a new slurmd kills the steps that it finds");
    }
    if (kills || slurmd.cleans)
        note_packages(checkup, unit);
    note_dependencies(checkup, unit, kills || slurmd.cleans);
}

void sg_check_exposure(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_unit unit;

    SG_EACH (slurmd, &checkup->slurmds)
        if (sg_unit_read(guard, slurmd->unit, &unit, NULL))
            note_slurmd(checkup, &unit);
    if (!checkup->settings.fence)
        sg_note(checkup, "no-fence", guard->config_file, "set fence = reservation",
                "with fence = none, a job that arrives during a restart can be lost");
}
