/* A node's state in the fleet. Whatever leaves doubt is "unknown", and never "current". */
#include "controller/fleet.h"

static void decide(struct sg_fleet_node *node, enum sg_node_state state, const char *detail)
{
    node->state = state;
    node->detail = detail;
}

/* Slurm's reason may be all that shows a failure of a node that publishes nothing. */
static const char *describe_closed(struct slurmguard *guard, const struct sg_fleet_node *node)
{
    const char *purpose = node->reservation_kind == SG_MAINTENANCE_SLOT ? "reserved for maintenance"
                                                                        : "reserved by slurmguard";

    if (*node->reason)
        return sg_text(guard, "%s; Slurm's reason: %s", purpose,
                       sg_short_line(guard, node->reason));
    return node->is_silent ? sg_text(guard, "%s; slurmd does not respond", purpose) : purpose;
}

/* Why nothing that the node has told can be relied on, or NULL. */
static const char *find_absence(const struct sg_fleet_node *node)
{
    if (node->is_powered_down)
        return "powered down";
    if (node->is_silent)
        return "slurmd does not respond";
    return node->slurmd_started ? NULL : "slurmd has not registered with the controller";
}

void sg_find_node_state(struct slurmguard *guard, struct sg_fleet_node *node, int64_t since,
                        int64_t now)
{
    struct sg_comment told = {.state = SG_NODE_UNKNOWN};
    bool is_ours = sg_comment_parse(guard, node->comment, &told);
    bool is_old = is_ours && sg_comment_is_old(&told, node->slurmd_started, now);
    bool is_closed = node->reservation_kind >= SG_GAP_BEGUN;
    const char *absence = find_absence(node);

    /* A node that has failed may start slurmd again and again behind its fence. */
    if (told.state == SG_NODE_FAILED && (is_closed || !is_old))
        decide(node, SG_NODE_FAILED, told.detail);
    else if (is_closed)
        decide(node, SG_NODE_CLOSED, describe_closed(guard, node));
    else if (node->reservation_kind == SG_GAP_AHEAD)
        decide(node, SG_NODE_WAITING, "overdue, and a gap in the schedule is reserved");
    else if (told.state == SG_NODE_WAITING && !is_old)
        decide(node, absence ? SG_NODE_UNKNOWN : SG_NODE_WAITING, absence ? absence : told.detail);
    else if (since && node->slurmd_started > since)
        decide(node, SG_NODE_CURRENT,
               node->booted > since ? "booted after that time" : "slurmd started after that time");
    else if (absence)
        decide(node, SG_NODE_UNKNOWN, absence);
    /* A node that has not installed the update has nothing stale either. */
    else if (since)
        decide(node, SG_NODE_UNKNOWN, "slurmd has not started after that time");
    else if (is_old)
        decide(node, SG_NODE_UNKNOWN, "its report is out of date");
    else if (is_ours)
        decide(node, SG_NODE_CURRENT, "");
    else
        decide(node, SG_NODE_UNKNOWN,
               *node->comment ? "the Comment holds other text" : "nothing is published");
}
