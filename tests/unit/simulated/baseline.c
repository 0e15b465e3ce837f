/* The note of the node. What it holds is tested on real nodes; here only when it is taken counts.
 */
#include "runner/health/baseline.h"

#include "node.h"

bool sg_boot_is_over(struct slurmguard *guard, struct sg_error *error)
{
    return true;
}

bool sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *view,
                      const struct sg_names *patterns, struct sg_error *error)
{
    EACH (maintenance, node.maintenance)
        promise(!maintenance->is_under_way, "took the note of the node during maintenance");
    return survives(SYSTEMD_AWAY, error);
}

enum sg_condition sg_compare_with_baseline(struct slurmguard *guard, int64_t plan,
                                           const struct sg_address *address, sg_usec patient_until,
                                           struct sg_error *cause)
{
    return survives(SYSTEMD_AWAY, cause) ? SG_WELL : SG_UNKNOWN;
}
