/* The settings that take more than being read. slurmguard-apply.path runs this when they change. */
#include "setup/setup.h"

#include <systemd/sd-daemon.h>

#include "actions/packages/apt.h"
#include "actions/packages/packages.h"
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

static bool exclude_packages(struct slurmguard *guard, const struct sg_names *globs,
                             struct sg_error *error)
{
    struct sg_packages_answer answer = sg_ask_packages(guard, "exclude", globs);

    return answer.status == 0 || sg_fail(error, "%s", answer.line);
}

bool sg_apply_settings(struct slurmguard *guard, struct sg_error *error)
{
    const struct sg_settings *settings =
        sg_is_enabled() ? sg_settings(guard) : &(struct sg_settings){0};
    /* A mistake in the file takes no protection away. */
    bool may_end = !settings->mistake;
    bool is_done = (!may_end && !settings->maintenance.packages.count) ||
                   exclude_packages(guard, &settings->maintenance.packages, error);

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
