/* A node's state in the fleet. Whatever leaves doubt is "unknown", and never "current". */
#include "rollout/fleet/fleet.h"

static void decide(struct sg_fleet_node *node, enum sg_node_state state, const char *detail)
{
    node->state = state;
    node->detail = detail;
}

/* Slurm's reason may be all that shows a failure of a node that publishes nothing. */
static const char *describe_closed(struct slurmguard *guard, const struct sg_fleet_node *node)
{
    const char *purpose = node->reservation_kind != SG_MAINTENANCE_SLOT ? "reserved by slurmguard"
                          : node->has_fence                             ? "reserved for maintenance"
                                            : "it holds a slot, but no fence";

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
    return node->is_silent ? "slurmd does not respond" : NULL;
}

/* Slurm knows only when the node and slurmd started. */
static void decide_unpublished(struct sg_fleet_node *node, int64_t since)
{
    const char *absence = find_absence(node);

    if (since && node->booted > since)
        decide(node, SG_NODE_CURRENT, "booted after that time; packages were not checked");
    else if (since && node->slurmd_started > since)
        decide(node, SG_NODE_CURRENT, "slurmd started after that time; packages were not checked");
    else if (absence)
        decide(node, SG_NODE_UNKNOWN, absence);
    else if (!node->slurmd_started)
        decide(node, SG_NODE_UNKNOWN, "slurmd has not registered with the controller");
    else if (since)
        decide(node, SG_NODE_UNKNOWN, "slurmd has not started after that time");
    else
        decide(node, SG_NODE_UNKNOWN,
               *node->comment ? "the Comment holds other text" : "nothing is published");
}

void sg_find_node_state(struct slurmguard *guard, struct sg_fleet_node *node, int64_t since,
                        int64_t now)
{
    struct sg_comment told = {.state = SG_NODE_UNKNOWN};
    bool is_ours = sg_comment_parse(guard, node->comment, &told);
    /* After a reconfigure the controller knows no boot time for a moment, and the line stands. */
    bool stands = is_ours && !sg_comment_is_older(&told, node->booted, now);
    /* A gap may begin while a job still runs. */
    bool is_closed = node->reservation_kind >= (node->is_busy ? SG_PLAIN_FENCE : SG_GAP_BEGUN);
    const char *absence = find_absence(node);

    /* A node that has failed may boot behind its fence. */
    if (is_ours && told.state == SG_NODE_FAILED && (is_closed || stands))
        decide(node, SG_NODE_FAILED, told.detail);
    else if (is_closed)
        decide(node, SG_NODE_CLOSED, describe_closed(guard, node));
    else if (node->reservation_kind != SG_UNRESERVED)
        decide(node, SG_NODE_WAITING,
               stands && told.state == SG_NODE_WAITING ? told.detail
                                                       : "a gap in the schedule is reserved");
    else if (!is_ours)
        decide_unpublished(node, since);
    else if (absence)
        decide(node, SG_NODE_UNKNOWN, absence);
    else if (!stands)
        decide(node, SG_NODE_UNKNOWN, "its report is out of date");
    /* A node that has not installed the update has nothing stale either. */
    else if (told.state == SG_NODE_CURRENT && told.written <= since &&
             node->slurmd_started <= since)
        decide(node, SG_NODE_UNKNOWN,
               "it was current before that time, and has reported no change");
    else
        decide(node, told.state, told.detail);

    bool is_told = stands && node->state == SG_NODE_WAITING;

    node->pending = is_told ? told.pending : "";
    node->pending_since = is_told ? told.since : 0;
}
