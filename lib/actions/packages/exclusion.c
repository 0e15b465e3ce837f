#include "actions/packages/exclusion.h"

#include "actions/packages/packages.h"
#include "slurm/role.h"
#include "systemd/our_units.h"

/* We patch only a compute node, so nothing may be held back on another host. */
const struct sg_settings *sg_settings_in_force(struct slurmguard *guard)
{
    static const struct sg_settings disabled;

    return sg_is_enabled() && sg_is_node(guard, NULL) ? sg_settings(guard) : &disabled;
}

bool sg_apply_exclusion(struct slurmguard *guard, bool is_sandboxed, struct sg_error *error)
{
    const struct sg_settings *settings;
    bool is_done;

    /* Nothing would remove one that is written just after `disable`. */
    do {
        settings = sg_settings_in_force(guard);
        is_done = sg_exclude_packages(guard, settings, is_sandboxed, error);
    } while (settings != sg_settings_in_force(guard));
    return is_done;
}
