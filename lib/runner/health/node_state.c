#include "runner/health/health.h"

bool sg_start_would_undo_nothing(const struct sg_node *node, struct sg_wait *wait)
{
    static const char *const harms[] = {
        [SG_PENDING_REBOOT] = "the controller has a reboot pending for the node, and a restart of "
                              "slurmd could lose it",
        [SG_PENDING_POWER_DOWN] = "the controller has a power-down pending for the node, and a "
                                  "start of slurmd could undo it",
        [SG_PENDING_POWER_UP] =
            "the controller is powering the node up, and could take a start of slurmd for its boot",
        [SG_PENDING_FUTURE] =
            "the node is in the state FUTURE, and a start of slurmd would put it into service",
    };

    if (node->pending)
        return sg_wait_for(wait, SG_PREFLIGHT, "%s", harms[node->pending]);
    return !node->would_be_resumed ||
           sg_wait_for(wait, SG_PREFLIGHT,
                       "the node was set down (%s), and with ReturnToService=2 a start of slurmd "
                       "would resume it; slurmd is restarted once you resume the node",
                       node->reason);
}

enum sg_condition sg_compare_views(const struct sg_node *before, const struct sg_node *node,
                                   struct sg_error *cause)
{
    if (node->invalid && !before->invalid) {
        /* The controller has replaced the site's reason with its own. */
        sg_explain(cause,
                   "the controller rejects the node's registration (INVALID_REG): %s%s%s; correct "
                   "that, then resume the node",
                   node->reason, *before->reason ? "; the node's reason was: " : "",
                   before->reason);
        return SG_WORTH_A_RETRY;
    }
    if ((!node->down || before->down) && (!node->drained || before->drained))
        return SG_WELL;
    sg_explain(cause, "the controller now has the node %s: %s; correct that, then resume the node",
               node->down && !before->down ? "down" : "drained", node->reason);
    return SG_BROKEN;
}

bool sg_has_no_allocation(const struct sg_node *node, struct sg_wait *wait)
{
    return (!node->allocated && !node->completing) ||
           sg_wait_for(wait, SG_CONTROLLER_JOB, "the controller has a job %s on this node",
                       node->allocated ? "allocated" : "completing");
}
