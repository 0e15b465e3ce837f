/* Whether the settings that take more than being read are in force; see setup/apply.c. */
#include "doctor/doctor.h"

#include "actions/restart/interceptor.h"

static void check_interception(struct sg_checkup *checkup)
{
    struct sg_names unarmed = {0};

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

void sg_check_applied(struct sg_checkup *checkup)
{
    if (checkup->settings->intercept)
        check_interception(checkup);
}
