/* Restarts and reloads of guarded units. */
#include "runner/feature.h"

#include "actions/restart/interceptor.h"
#include "actions/restart/request.h"
#include "actions/restart/service.h"

static void check_interception(struct sg_checkup *checkup)
{
    struct sg_names unarmed = {0};

    if (!checkup->settings->intercept)
        return;
    SG_EACH (slurmd, &checkup->slurmds)
        if (!sg_is_intercepted(checkup->guard, slurmd->unit))
            sg_names_add(checkup->guard, &unarmed, slurmd->unit);
    checkup->is_intercepting = checkup->slurmds.count && !unarmed.count;
    if (unarmed.count)
        sg_problem(checkup, "intercept-off", checkup->guard->config_file, SG_RUN_ENABLE,
                   "intercept = yes is set, but it is not armed for %s. A restart would go through "
                   "under running jobs.",
                   sg_enumerate(checkup->guard, &unarmed));
}

const struct sg_feature sg_restart_feature = {
    .scan = sg_scan_units,
    .while_waiting = sg_plan_overdue_reload,
    .check = check_interception,
    .apply = sg_apply_interception,
};
