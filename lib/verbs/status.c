/* status: what report/status.c gathers, and what is too slow to find out for its other callers. */
#include "report/report.h"

#include "runner/feature.h"
#include "runner/obstacle.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/kinds.h"

static void gather_stale(struct slurmguard *guard, const struct sg_settings *settings,
                         struct slurmguard_status *status)
{
    struct sg_stale_report report = sg_gather_staleness(guard, settings);
    struct SG_LIST_OF(const struct slurmguard_stale *) list = {0};

    SG_EACH (unit, &report.units)
        if (unit->file_count)
            SG_ADD(guard, &list, &unit);
    status->stale = list.at;
    status->stale_count = list.count;
    status->stale_error = report.error;
}

/* No job can have the node then, and Slurm may be out of reach until slurmd is back. */
static bool is_being_worked_on(const struct slurmguard_status *status)
{
    for (size_t i = 0; i < status->pending_count; i++) {
        enum sg_obstacle obstacle = sg_obstacle_named(status->pending[i]->waits_for);

        if (obstacle == SG_UNIT_BUSY || obstacle == SG_MAINTENANCE || obstacle == SG_ACTION_FAILED)
            return true;
    }
    return false;
}

/* Only the controller knows of a job that has the node and no step on it. */
static void add_allocation(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct sg_slurmd slurmd;
    struct sg_node node;

    if (status->verdict != SLURMGUARD_IDLE || is_being_worked_on(status))
        return;
    if (!sg_slurmd_describe(guard, NULL, &slurmd, NULL) ||
        (*slurmd.address.node &&
         sg_ask(guard, &slurmd.address, SG_PEEK_NODE, NULL, &node, NULL) != SG_ANSWER_DONE)) {
        status->reason = sg_text(
            guard, "%s; the controller does not say whether a job has the node", status->reason);
    } else if (*slurmd.address.node && node.allocated) {
        status->verdict = SLURMGUARD_BUSY;
        status->reason = "a job has this node, and no step of it runs here";
    }
}

struct slurmguard_status *slurmguard_status(struct slurmguard *guard)
{
    if (!sg_begin_call(guard))
        return NULL;
    sg_refresh_features(guard);

    struct slurmguard_status *status = sg_gather_status(guard, &guard->message);

    if (!status)
        return NULL;

    const struct sg_settings *settings = sg_settings(guard);

    gather_stale(guard, settings, status);

    sg_set_expected(status, &settings->window, sg_find_jobs_end(guard, status), sg_wall_seconds());

    add_allocation(guard, status);
    sg_explain(&guard->message, "%s", status->reason);
    return sg_hand_over(guard, status, sizeof(*status));
}

void slurmguard_status_free(struct slurmguard_status *status)
{
    sg_free_handed_over(status);
}
