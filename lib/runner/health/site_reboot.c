#include "runner/health/site_reboot.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "systemd/transient.h"

#define MISSED "slurmd was away when the controller ordered a reboot"

/*
 * As slurmd does: the setting is a command line, and only the controller sees how it ends. The
 * order itself stays with the controller, with its drain, reason and next state.
 */
static enum sg_finding start_reboot_program(struct slurmguard *guard,
                                            const struct sg_slurmd *slurmd, struct sg_error *cause)
{
    const char *line = slurmd->site.reboot_program;
    const char *unit =
        sg_text(guard, SG_TASK_UNIT_PREFIX "RebootProgram-%" PRIu64 ".service", sg_now());
    struct sg_command command = {
        (const char *[]){"/bin/sh", "-c", line, NULL},
        (const char *[]){SG_SAFE_PATH, sg_text(guard, "SLURM_CONF=%s", slurmd->site.conf),
                         sg_text(guard, "SLURM_NODE_NAME=%s", slurmd->address.node), NULL},
        SG_FOREVER};

    if (access(sg_text(guard, "%.*s", (int)strcspn(line, " \t"), line), X_OK) < 0) {
        sg_explain(cause, MISSED ", and RebootProgram names no program; reboot the node yourself");
        return SG_BROKEN;
    }
    if (!sg_task_unit_start(guard, unit, &command, NULL, cause))
        return SG_UNKNOWN;
    sg_announce(guard, SG_EVENT_REQUESTED, "",
                sg_text(guard, MISSED ", so the RebootProgram is started in %s", unit));
    return SG_OVER;
}

static enum sg_finding make_missed_reboot(struct sg_run *run, struct sg_error *cause)
{
    struct sg_progress *progress = &run->progress;
    struct sg_wait wait = {0};
    struct sg_report work;
    struct sg_slurmd slurmd;

    if (!sg_slurmd_describe(run->guard, progress->slurmd, &slurmd, cause))
        return SG_UNKNOWN;
    if (slurmd.site.reboots_from_controller)
        return SG_OVER;
    /* The order may have arrived after all, and the program is then a child of slurmd. */
    sg_look(run->guard, 0, &work, NULL);
    if (!sg_shows_no_work(&work, &wait) || !sg_has_no_upgrade(&wait)) {
        sg_explain(cause, "the reboot that the controller has ordered waits: %s", wait.cause.text);
        return SG_RUNNING;
    }
    /* First, so that a runner that is killed does not start it again. */
    progress->answered_at = sg_now();

    enum sg_finding finding = sg_progress_store(run->guard, progress, cause)
                                  ? start_reboot_program(run->guard, &slurmd, cause)
                                  : SG_UNKNOWN;

    progress->answered_at = 0;
    return finding;
}

static bool has_own_reboot(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (sg_kinds[action->kind].boot == SG_BOOT_FULFILS_IT)
            return true;
    return false;
}

enum sg_finding sg_follow_site_reboot(struct sg_run *run, const struct sg_unit *slurmd,
                                      const struct sg_node *node, struct sg_error *cause)
{
    struct sg_progress *progress = &run->progress;
    bool was_away = progress->planned_at && slurmd->process_started_at >
                                                sg_max(progress->planned_at, progress->answered_at);
    enum sg_finding finding = SG_OVER;

    if (node->pending == SG_PENDING_REBOOT && !has_own_reboot(&progress->plan)) {
        progress->before.down = progress->before.drained = true;
        /* The controller sets the node down as it sends the order. */
        if (was_away && node->down)
            finding = make_missed_reboot(run, cause);
    }
    if (was_away && finding == SG_OVER)
        progress->answered_at = sg_now();
    return finding;
}
