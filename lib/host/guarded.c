#include "host/guarded.h"

#include "host/daemons.h"
#include "host/units.h"

bool sg_guarded_units(struct slurmguard *guard, const struct sg_names *patterns,
                      struct sg_guarded *guarded, struct sg_error *error)
{
    struct sg_daemons slurmds = {0};
    struct sg_names reached = {0};

    *guarded = (struct sg_guarded){0};

    bool whole = sg_units_matching(guard, patterns, &guarded->direct, error) &&
                 sg_units_named_slurmd(guard, &guarded->direct, error) &&
                 sg_running_slurmds(guard, &slurmds, error);

    SG_EACH (slurmd, &slurmds)
        sg_names_add(guard, &guarded->direct, slurmd->unit);
    sg_names_add_all(guard, &guarded->all, &guarded->direct);
    sg_names_add_all(guard, &reached, &guarded->direct);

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
