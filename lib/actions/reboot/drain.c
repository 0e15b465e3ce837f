#include "actions/reboot/drain.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "slurm/controller.h"

struct drain {
    const char *reason;
    int64_t dropped_at; /* without a sign, unless the node is back by then; 0: never */
};

// clang-format off
static const struct sg_schema schema = SG_SCHEMA(1, drain,
    SG_MEMBER(drain, SG_STRING, reason),
    SG_MEMBER(drain, SG_NUMBER, dropped_at));
// clang-format on

static const char *locate(struct slurmguard *guard)
{
    return sg_text(guard, "%s/drain", guard->state_dir);
}

/* NULL removes it. */
static bool save(struct slurmguard *guard, const struct drain *drain, struct sg_error *error)
{
    const char *path = locate(guard), *json = drain ? sg_encode(guard, &schema, drain) : NULL;

    return sg_pool_is_whole(guard, error) &&
           ((json ? sg_file_store(path, json, 0600) : sg_file_remove(path)) ||
            sg_fail(error, "cannot write %s: %s", path, strerror(errno)));
}

bool sg_remember_drain(struct slurmguard *guard, const struct sg_node *node,
                       const struct sg_reboot_rules *rules, struct sg_error *error)
{
    struct drain drain = {node->reason, rules->undrains_late_node
                                            ? sg_wall_seconds() + (int64_t)rules->resume_timeout
                                            : 0};

    return save(guard, node->drained ? &drain : NULL, error);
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
    bool is_kept = sg_decode(guard, &schema, sg_file_load(guard, locate(guard), NULL), &drain);
    const char *reason = is_kept ? drain.reason : before->reason;

    if (!is_kept && !before->drained)
        return true;
    if (!sg_ask_node(guard, address, &node, error))
        return false;
    if (node.pending == SG_PENDING_REBOOT)
        return true;
    if (node.drained && sg_equal(node.reason, sg_text(guard, "%s : reboot issued", reason)) &&
        !sg_set_reason(guard, address, reason, error))
        return false;
    if (!is_kept)
        return true;
    /* The reason of a node that is down has the site's in it, and says why it is down. */
    return (node.drained || !has_timed_out(&drain, &node) ||
            sg_drain_node(guard, address, node.down ? node.reason : reason, error)) &&
           save(guard, NULL, error);
}
