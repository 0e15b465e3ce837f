#include "runner/leftovers.h"

#include <unistd.h>

#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/requests.h"
#include "state/store.h"
#include "systemd/transient.h"

static enum sg_leftovers lift_with_lock(struct slurmguard *guard, const struct sg_address *address)
{
    struct sg_progress progress;
    uint64_t count;

    if (!sg_progress_load(guard, &progress, NULL) || progress.fence.may_exist ||
        progress.phase != SG_WAITING || sg_any_task_runs(guard))
        return SG_NO_LEFTOVERS;
    if (!sg_lift(guard, address, !progress.gap, &count, NULL))
        return SG_LEFTOVERS_UNKNOWN;
    return count ? SG_LEFTOVERS_LIFTED : SG_NO_LEFTOVERS;
}

/* The boot then closes the node for a few minutes, and keeps no record of that. */
static bool is_upgrade_requested(struct slurmguard *guard)
{
    struct sg_requests requests;

    return sg_requests_list(guard, &requests, NULL) && sg_find_request(&requests, SG_PACKAGES_NAME);
}

enum sg_leftovers sg_lift_leftovers(struct slurmguard *guard)
{
    struct sg_slurmd slurmd;
    uint64_t count;

    if (!sg_find_own_node(guard, &slurmd) || !slurmd.pid)
        return SG_NO_LEFTOVERS;
    if (!sg_tidy_reservations(guard, &slurmd.address, &count))
        return SG_LEFTOVERS_UNKNOWN;
    if (count == 0 || (count == 1 && is_upgrade_requested(guard)) ||
        !sg_slurmd_reach(guard, &slurmd, NULL))
        return SG_NO_LEFTOVERS;

    int lock = sg_lock_progress(guard, SG_SEC, NULL);

    if (lock < 0)
        return SG_LEFTOVERS_UNKNOWN;

    enum sg_leftovers result = lift_with_lock(guard, &slurmd.address);

    close(lock);
    return result;
}
