/* The settings that take more than being read. slurmguard-apply.path runs this when they change. */
#include "setup/setup.h"

#include <systemd/sd-daemon.h>

#include "actions/packages/apt.h"
#include "actions/packages/exclusion.h"
#include "actions/restart/interceptor.h"
#include "config/settings.h"
#include "state/notes.h"
#include "systemd/daemons.h"
#include "systemd/units.h"

static bool start_interceptors(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_daemons running = {0};
    struct sg_intercepted last = {0};
    struct sg_names units = {0};
    /* By name too, since at boot slurmd may not run yet. */
    bool is_done = sg_units_named_slurmd(guard, &units, error) &&
                   sg_unit_files_named_slurmd(guard, &units, error) &&
                   sg_running_slurmds(guard, &running, error);

    SG_EACH (slurmd, &running)
        sg_names_add(guard, &last.units, slurmd->unit);
    if (last.units.count)
        sg_intercepted_save(guard, &last);
    else
        sg_intercepted_load(guard, &last);
    sg_names_add_all(guard, &units, &last.units);
    SG_EACH (unit, &units)
        is_done &= sg_interceptor_start(guard, *unit, error);
    return is_done;
}

bool sg_apply_settings(struct slurmguard *guard, struct sg_error *error)
{
    const struct sg_settings *settings = sg_settings_in_force(guard);
    /* A mistake in the file takes no protection away. */
    bool may_end = !settings->mistake;
    bool is_done = sg_apply_exclusion(guard, false, error);

    if (settings->maintenance.intercept && sg_has_apt())
        is_done &= sg_link_add(SG_APT_DROP_IN, SG_APT_DROP_IN_FILE, error);
    else if (may_end)
        is_done &= sg_link_remove(SG_APT_DROP_IN, SG_APT_DROP_IN_FILE, error);
    if (may_end && !settings->intercept)
        sg_intercepted_save(guard, NULL);
    if (sd_booted() <= 0)
        return is_done;
    return (settings->intercept ? start_interceptors(guard, error)
                                : !may_end || sg_interceptors_stop(guard, error)) &&
           is_done;
}
