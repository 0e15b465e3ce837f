#include "actions/reboot/reboot.h"

#include <string.h>

#include "slurm/controller.h"
#include "slurm/scontrol.h"
#include "state/store.h"

struct drain {
    const char *reason;
    int64_t dropped_at; /* without a sign, unless the node is back by then; 0: never */
};

// clang-format off
static const struct sg_schema schema = SG_SCHEMA(1, drain,
    SG_MEMBER(drain, SG_STRING, reason),
    SG_MEMBER(drain, SG_NUMBER, dropped_at));
// clang-format on

bool sg_remember_drain(struct slurmguard *guard, const struct sg_node *node,
                       const struct sg_reboot_rules *rules, struct sg_error *error)
{
    struct drain drain = {node->reason, rules->undrains_late_node
                                            ? sg_wall_seconds() + (int64_t)rules->resume_timeout
                                            : 0};

    return sg_save(guard, sg_state_path(guard, "drain"), &schema, node->drained ? &drain : NULL,
                   error);
}

/* Whoever resumes the node also clears its reason, and means it to be undrained. */
static bool has_timed_out(const struct drain *drain, const struct sg_node *node)
{
    return node->down ? strstr(node->reason, "reboot timed out") != NULL
                      : drain->dropped_at && sg_wall_seconds() > drain->dropped_at;
}

bool sg_restore_drain(struct slurmguard *guard, const struct sg_address *address,
                      struct sg_error *error)
{
    const char *path = sg_state_path(guard, "drain");
    struct drain drain;
    struct sg_node node;

    if (!sg_ask_node(guard, address, &node, error))
        return false;
    if (node.pending == SG_PENDING_REBOOT)
        return true;

    const char *reason = sg_without_reboot_words(guard, node.reason);

    if (node.drained && sg_ends_with(node.reason, SG_REBOOT_WORDS) &&
        sg_ask(guard, address, SG_SET_REASON, (const void *)&reason, NULL, error) != SG_ANSWER_DONE)
        return false;
    if (sg_load(guard, path, &schema, &drain) != SG_SOUND)
        return true;
    /* The reason of a node that is down has the site's in it, and says why it is down. */
    reason = node.down ? node.reason : drain.reason;
    if (!node.drained && has_timed_out(&drain, &node) &&
        sg_ask(guard, address, SG_DRAIN_NODE, (const void *)&reason, NULL, error) != SG_ANSWER_DONE)
        return false;
    return sg_save(guard, path, &schema, NULL, error);
}
