/* The controller knows which reservations are ours, so only the node's name is needed. */
#include "runner/recovery.h"

#include "slurm/slurmd.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"

bool sg_recover_progress(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    struct sg_daemons running;
    struct sg_slurmd slurmd;

    if (sg_any_task_runs(run->guard))
        return sg_wait_for(wait, SG_MAINTENANCE,
                           "a task or an upgrade of packages is still running");
    if (!sg_running_slurmds(run->guard, &running, &wait->cause) ||
        !sg_slurmd_describe(run->guard, running.count ? running.at[0].unit : NULL, &slurmd,
                            &wait->cause) ||
        !sg_slurmd_locate(run->guard, &slurmd, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);

    *progress = (struct sg_progress){
        .phase = SG_VERIFYING,
        .boot_id = progress->boot_id,
        .since = sg_wall_seconds(),
        .acted_at = sg_now(),
        .slurmd = running.count ? running.at[0].unit : "slurmd.service",
        .address = slurmd.address,
        .health_check_timeout = slurmd.site.health_check_timeout * SG_SEC,
        /* The site may have set these, but never an invalid registration. */
        .before = {.down = true, .drained = true, .reason = ""},
        .fence = {.may_exist = run->settings->fence,
                  .length = 5 * SG_MINUTE,
                  .slots = run->settings->max_concurrent.number != 0},
        .gap = run->settings->fence ? SG_GAP_UNWANTED : SG_NO_GAP,
    };

    struct sg_action action = {.kind = SG_RESTART,
                               .name = progress->slurmd,
                               .state = SG_BEGUN,
                               .detail = "",
                               .is_propagated = true,
                               .planned_at = sg_now()};

    SG_ADD(run->guard, &progress->plan, &action);
    return true;
}
