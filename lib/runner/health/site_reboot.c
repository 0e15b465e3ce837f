#include "runner/health/health.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "slurm/scontrol.h"
#include "systemd/transient.h"

#define MISSED "slurmd was away when the controller ordered a reboot"
/* The controller looks for idle nodes to reboot once a second. */
#define ISSUE_TIME (5 * SG_SEC)
/* In seconds, between the node and the controller. */
#define CLOCKS_DIFFER 2

/*
 * As slurmd does: the setting is a command line, and only the controller sees how it ends. The
 * order itself stays with the controller, with its drain, reason and next state.
 */
static enum sg_condition start_reboot_program(struct slurmguard *guard,
                                              const struct sg_slurmd *slurmd,
                                              struct sg_error *cause)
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
    return SG_WELL;
}

/* With -b the controller has taken the new slurmd for the boot, and given the node its next state.
 */
static enum sg_condition order_again(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                                     const struct sg_node *node, struct sg_error *cause)
{
    /* With ReturnToService=2 the node may be up again, but the reason tells of its next state. */
    bool stays_down =
        node->down || (!node->drained && sg_ends_with(node->reason, "reboot complete"));

    if (!sg_run_scontrol_reboot(guard, slurmd, stays_down, cause))
        return SG_UNKNOWN;
    sg_announce(guard, SG_EVENT_REQUESTED, "",
                MISSED ", and its option -b has passed for the boot; the reboot is ordered again");
    return SG_WELL;
}

static enum sg_condition make_missed_reboot(struct sg_run *run, const struct sg_node *node,
                                            struct sg_error *cause)
{
    struct sg_progress *progress = &run->progress;
    bool has_order = node->pending == SG_PENDING_REBOOT;
    struct sg_wait wait = {0};
    struct sg_slurmd slurmd;
    struct sg_report work;

    if (!sg_slurmd_describe(run->guard, progress->slurmd, &slurmd, cause))
        return SG_UNKNOWN;
    if (slurmd.site.reboots_from_controller ||
        !(has_order || (slurmd.reports_reboot && *slurmd.site.reboot_program)))
        return SG_WELL;
    /* An order in the second of the claimed boot would count as met by that. */
    if (!has_order && sg_wall_seconds() <= node->slurmd_started + CLOCKS_DIFFER) {
        sg_explain(cause, "the reboot that slurmd has missed is about to be ordered again");
        return SG_UNDER_WAY;
    }
    slurmd.address = progress->address;
    slurmd.node = *node;
    /* The order may have arrived after all, and the program is then a child of slurmd. */
    sg_look(run->guard, 0, &work, NULL);
    if (!sg_shows_no_work(&work, &wait) || !sg_has_no_upgrade(&wait)) {
        sg_explain(cause, "the reboot that the controller has ordered waits: %s", wait.cause.text);
        return SG_RUNNING;
    }

    struct sg_progress made = *progress;

    /* First, so that a runner that is killed does not make it again. */
    made.answered_at = sg_now();
    made.before.down = made.before.drained = true;
    if (!sg_progress_store(run->guard, &made, cause))
        return SG_UNKNOWN;

    enum sg_condition condition = has_order ? start_reboot_program(run->guard, &slurmd, cause)
                                            : order_again(run->guard, &slurmd, node, cause);

    if (condition != SG_WELL)
        return condition;
    *progress = made;
    sg_explain(cause, "Slurm is about to reboot the node");
    return has_order ? SG_WELL : SG_UNDER_WAY;
}

/*
 * As the new slurmd registered, the controller has left the node down or returned it to service.
 * After a failure, or after SlurmdTimeout, the node may have been down for not responding.
 */
static bool seems_rebooted(const struct sg_run *run, const struct sg_node *node)
{
    const struct sg_progress *progress = &run->progress;
    const struct sg_node *before = &progress->before;
    struct sg_slurmd slurmd;

    SG_EACH (action, &progress->plan)
        if (action->has_met_job)
            return false;
    if (node->down)
        return !before->down && sg_ends_with(node->reason, "reboot complete");
    if (progress->has_failed || !before->last_busy || node->last_busy <= before->last_busy ||
        node->last_busy < node->slurmd_started - CLOCKS_DIFFER)
        return false;
    return sg_slurmd_describe(run->guard, progress->slurmd, &slurmd, NULL) &&
           (!slurmd.site.slurmd_timeout ||
            sg_now() - progress->planned_at < slurmd.site.slurmd_timeout * SG_SEC / 2);
}

static bool has_own_reboot(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (sg_kinds[action->kind].boot == SG_BOOT_FULFILS_IT)
            return true;
    return false;
}

enum sg_condition sg_follow_site_reboot(struct sg_run *run, const struct sg_unit *slurmd,
                                        const struct sg_node *node, struct sg_error *cause)
{
    struct sg_progress *progress = &run->progress;
    bool has_order = node->pending == SG_PENDING_REBOOT;
    bool was_away = progress->planned_at && slurmd->process_started_at >
                                                sg_max(progress->planned_at, progress->answered_at);

    if (has_own_reboot(&progress->plan))
        return SG_WELL;
    /* How the node comes back is the site's choice. */
    if (has_order)
        progress->before.down = progress->before.drained = true;
    /* The controller sets the node down as it sends the order. */
    if (was_away && (has_order ? node->down : seems_rebooted(run, node))) {
        enum sg_condition condition = make_missed_reboot(run, node, cause);

        if (condition != SG_WELL)
            return condition;
    }
    if (was_away)
        progress->answered_at = sg_now();
    /* A job that started first would put the reboot off. */
    if (!has_order || node->down || sg_now() > progress->answered_at + ISSUE_TIME)
        return SG_WELL;
    sg_explain(cause, "Slurm is about to reboot the node");
    return SG_UNDER_WAY;
}
