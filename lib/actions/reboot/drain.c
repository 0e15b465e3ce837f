#include "actions/reboot/reboot.h"

#include <string.h>

#include "slurm/controller.h"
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
                      const struct sg_node *before, struct sg_error *error)
{
    struct drain drain;
    struct sg_node node;
    const char *path = sg_state_path(guard, "drain");
    bool is_kept = sg_load(guard, path, &schema, &drain) == SG_SOUND;
    const char *reason = is_kept ? drain.reason : before->reason;

    if (!is_kept && !before->drained)
        return true;
    if (!sg_ask_node(guard, address, &node, error))
        return false;
    if (node.pending == SG_PENDING_REBOOT)
        return true;
    if (node.drained && sg_equal(node.reason, sg_text(guard, "%s : reboot issued", reason)) &&
        sg_ask(guard, address, SG_SET_REASON, (const void *)&reason, NULL, error) != SG_ANSWER_DONE)
        return false;
    if (!is_kept)
        return true;
    /* The reason of a node that is down has the site's in it, and says why it is down. */
    return (node.drained || !has_timed_out(&drain, &node) ||
            sg_ask(guard, address, SG_DRAIN_NODE,
                   (const void *)(node.down ? &node.reason : &reason), NULL,
                   error) == SG_ANSWER_DONE) &&
           sg_save(guard, path, &schema, NULL, error);
}
