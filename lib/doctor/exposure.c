/* Notes on what a restart that slurmguard does not make would cost here. */
#include "doctor/doctor.h"

#include <string.h>

#include "base/file.h"
#include "slurm/slurmd.h"
#include "systemd/daemons.h"
#include "systemd/units.h"

/* Lines of a unit's files. */
#define KEY(names) "^[ \t]*(" names ")[ \t]*="
#define DEPENDENCY_LINE KEY("Requires|Requisite|BindsTo|PartOf|StopPropagatedFrom") "(.*[ \t])?"
#define CLEAN_START_LINE KEY("ExecStart|Environment|[A-Z_]+") "(.*[ \t\"'=])?-[A-Za-z]*c"

#define INTERCEPT_LIMIT                                                                            \
    "Even with intercept = yes, a typed upgrade to another version of Slurm restarts slurmd, so "  \
    "drain the node first."

/* The units whose packages can kill jobs by restarting them. */
struct exposed {
    struct sg_names units;
    const char *program; /* of the first */
    const char *slurmd;  /* a unit whose restart kills jobs, packaged or not */
};

/* Adds the unit if a package has brought its program. */
static void add_if_packaged(struct slurmguard *guard, const struct sg_unit *unit,
                            struct exposed *exposed)
{
    if (!sg_starts_with(unit->program, "/usr/") || sg_starts_with(unit->program, "/usr/local/"))
        return;
    if (exposed->units.count == 0)
        exposed->program = unit->program;
    sg_names_add(guard, &exposed->units, unit->name);
}

static void note_dependency(struct sg_checkup *checkup, const char *dependent, const char *needed,
                            const struct sg_unit *slurmd)
{
    struct sg_unit unit;

    if (!sg_unit_read(checkup->guard, dependent, &unit, NULL))
        return;

    const char *origin = sg_find_origin(checkup->guard, &unit,
                                        sg_text(checkup->guard, DEPENDENCY_LINE "%s", needed));

    sg_note(
        checkup, "dependency", origin,
        "If you can, replace this dependency with Wants= and After=.",
        "When %s restarts, systemd also restarts or stops %s. slurmguard therefore guards both.",
        needed, slurmd->name);
}

/* `exposed` is NULL if a restart of this slurmd kills no job. */
static void note_dependencies(struct sg_checkup *checkup, const struct sg_unit *slurmd,
                              struct exposed *exposed)
{
    struct sg_names reached = {0};
    struct sg_unit unit;

    sg_names_add(checkup->guard, &reached, slurmd->name);
    for (size_t i = 0; i < reached.count; i++) {
        size_t known = reached.count;

        sg_units_needed_by(checkup->guard, reached.at[i], &reached, NULL);
        for (size_t j = known; j < reached.count; j++) {
            if (!sg_names_has(&checkup->guarded.all, reached.at[j]))
                continue;
            note_dependency(checkup, reached.at[i], reached.at[j], slurmd);
            if (exposed && sg_unit_read(checkup->guard, reached.at[j], &unit, NULL))
                add_if_packaged(checkup->guard, &unit, exposed);
        }
    }
}

/*
 * The plugin cgroup/v2 moves each slurmstepd into a scope, where no KillMode reaches it. In older
 * releases slurmstepd loads it only if another plugin needs it.
 */
static bool moves_steps_away(struct slurmguard *guard, struct sg_slurmd *slurmd)
{
    const char *maps = sg_file_load(guard, sg_text(guard, "/proc/%d/maps", slurmd->pid), NULL);

    return maps && strstr(maps, "/cgroup_v2.so") &&
           (strstr(maps, "/proctrack_cgroup.so") ||
            (sg_slurmd_reach(guard, slurmd, NULL) && slurmd->release >= 2411));
}

static void note_slurmd(struct sg_checkup *checkup, const struct sg_unit *unit,
                        struct exposed *exposed)
{
    const char *limit = checkup->settings->intercept ? " " INTERCEPT_LIMIT : "";
    struct sg_slurmd slurmd;

    sg_slurmd_describe(checkup->guard, unit->name, &slurmd, NULL);

    bool kills = sg_unit_would_kill(unit, 0) && !moves_steps_away(checkup->guard, &slurmd);

    if (kills) {
        sg_note(checkup, "kill-mode", sg_find_origin(checkup->guard, unit, KEY("KillMode")),
                "Set KillMode=process, as Slurm's own unit does.",
                "With KillMode=%s, a restart of %s kills the steps that are in its cgroup.%s",
                unit->kill_mode, unit->name, limit);
    }
    if (slurmd.cleans) {
        sg_note(checkup, "clean-start", sg_find_origin(checkup->guard, unit, CLEAN_START_LINE),
                "Remove -c from slurmd's options.",
                "With the option -c, a new slurmd kills the steps that are running.%s", limit);
    }
    if (kills || slurmd.cleans) {
        exposed->slurmd = unit->name;
        add_if_packaged(checkup->guard, unit, exposed);
    }
    note_dependencies(checkup, unit, kills || slurmd.cleans ? exposed : NULL);
}

void sg_check_exposure(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct exposed exposed = {0};
    struct sg_unit unit;

    SG_EACH (slurmd, &checkup->slurmds)
        if (sg_unit_read(guard, slurmd->unit, &unit, NULL))
            note_slurmd(checkup, &unit, &exposed);

    const char *remedy =
        sg_text(guard, "Set intercept = yes in the section [restart] of %s. " INTERCEPT_LIMIT,
                guard->config_file);

    if (exposed.units.count && !checkup->settings->intercept)
        sg_note(checkup, "package-restarts", exposed.program, remedy,
                "Configuration management or a typed command, such as a package upgrade, can "
                "restart %s "
                "without needrestart. On this node, that can kill jobs.",
                sg_enumerate(guard, &exposed.units));
    else if (exposed.slurmd && !checkup->settings->intercept)
        sg_note(checkup, "other-restarts", guard->config_file, remedy,
                "Configuration management or a typed command can restart %s without needrestart. "
                "On this node, that can kill jobs.",
                exposed.slurmd);
    if (!checkup->settings->fence)
        sg_note(checkup, "no-fence", guard->config_file, "Set fence = reservation.",
                "With fence = none, a job that arrives during a restart can be lost.");
}
