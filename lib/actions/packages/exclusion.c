#include "actions/packages/feature.h"

#include "actions/packages/packages.h"
#include "slurm/role.h"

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
