#include "systemd/guarded.h"

#include <fnmatch.h>

#include "base/proc.h"
#include "systemd/daemons.h"
#include "systemd/unit.h"
#include "systemd/units.h"

/*
 * NVIDIA's daemons refuse to start beside a driver of another version, and an upgraded driver is
 * loaded only by a reboot. So we ask for no such restart ourselves, unless the site names the unit.
 */
static bool awaits_its_driver(struct slurmguard *guard, const struct sg_names *patterns,
                              const char *name)
{
    struct sg_unit unit;

    if (!sg_is_guarded_by_default(name))
        return false;
    SG_EACH (pattern, patterns)
        if (fnmatch(*pattern, name, 0) == 0)
            return false;
    return !sg_unit_read(guard, name, &unit, NULL) || sg_process_program_is_replaced(unit.pid);
}

bool sg_guarded_units(struct slurmguard *guard, const struct sg_names *patterns,
                      struct sg_guarded *guarded, struct sg_error *error)
{
    struct sg_daemons slurmds = {0};
    struct sg_names reached = {0};

    *guarded = (struct sg_guarded){0};

    bool whole = sg_units_matching(guard, patterns, &guarded->all, error) &&
                 sg_units_named_slurmd(guard, &guarded->all, error) &&
                 sg_running_slurmds(guard, &slurmds, error);

    SG_EACH (slurmd, &slurmds)
        sg_names_add(guard, &guarded->all, slurmd->unit);
    SG_EACH (unit, &guarded->all)
        if (!awaits_its_driver(guard, patterns, *unit))
            sg_names_add(guard, &guarded->direct, *unit);
    sg_names_add_all(guard, &reached, &guarded->all);

    /* The list grows as it is walked. It passes through targets and mounts too. */
    for (size_t i = 0; whole && i < reached.count; i++) {
        const char *unit = reached.at[i];
        struct sg_processes processes = {0};

        /* needrestart goes by processes, also where none is the main one. */
        whole = sg_units_needed_by(guard, unit, &reached, error) &&
                (!sg_ends_with(unit, ".service") || sg_names_has(&guarded->all, unit) ||
                 sg_unit_processes(guard, unit, &processes, error));
        if (processes.count)
            sg_names_add(guard, &guarded->all, unit);
    }
    return whole && sg_pool_is_whole(guard, error);
}
