#include "report/node_news.h"

#include "report/obstacle.h"
#include "state/kinds.h"
#include "state/store.h"

/* Fixed words, so that they change seldom and `fleet` can group by them. NULL: it soon passes. */
static const char *describe_wait(enum sg_obstacle obstacle)
{
    switch (obstacle) {
    case SG_WORK:
    case SG_CONTROLLER_JOB:
        return "jobs are running";
    case SG_HOLD:
        return "an administrator has set a hold";
    case SG_WINDOW:
        return "the maintenance window is closed";
    case SG_UPGRADE:
        return "packages are being upgraded";
    case SG_DOWNLOAD:
        return "packages are being downloaded";
    case SG_MAINTENANCE:
        return "a task, an upgrade or a reboot is under way";
    case SG_STAGGER:
        return "a random delay spreads the restarts";
    case SG_NO_SLOT:
        return "other nodes hold all slots";
    case SG_BAD_CONFIG:
        return "slurmguard.conf has a mistake";
    case SG_PREFLIGHT:
        return "a safety check does not pass; see slurmguard status";
    default:
        return sg_obstacles[obstacle].is_fault ? "a fault is in the way; see slurmguard status"
                                               : NULL;
    }
}

static struct sg_node_news of_pending(const struct slurmguard_status *status)
{
    struct sg_node_news news = {SG_NODE_WAITING, "it is about to begin", true};

    for (size_t i = 0; i < status->pending_count; i++) {
        enum sg_obstacle obstacle = sg_obstacle_named(status->pending[i]->waits_for);
        const char *reason = describe_wait(obstacle);

        if (obstacle == SG_ACTION_FAILED)
            return (struct sg_node_news){SG_NODE_FAILED, status->pending[i]->detail, false};
        if (reason && news.is_passing)
            news = (struct sg_node_news){SG_NODE_WAITING, reason, false};
    }
    return news;
}

/* The scan removes the note once the need has gone. */
static bool has_rebooted_in_vain(struct slurmguard *guard,
                                 const struct slurmguard_last_restart *last)
{
    struct sg_reboot_note note;

    if (!last || !sg_equal(last->result, "failed") || !sg_equal(last->unit, SG_REBOOT_NAME))
        return false;
    sg_reboot_note_load(guard, &note);
    return *note.reason;
}

struct sg_node_news sg_node_news(struct slurmguard *guard, const struct slurmguard_status *status,
                                 const struct sg_stale_report *stale)
{
    const struct slurmguard_last_restart *last = status->last_restart;

    if (status->pending_count)
        return of_pending(status);
    if (has_rebooted_in_vain(guard, last))
        return (struct sg_node_news){SG_NODE_FAILED, last->detail, false};
    SG_EACH (unit, &stale->units) {
        if (unit->file_count == 0)
            continue;
        /* The runner has given up, and the unit is as stale as it was then. */
        if (last && sg_equal(last->result, "failed") && sg_equal(last->unit, unit->unit) &&
            last->time >= unit->since)
            return (struct sg_node_news){SG_NODE_FAILED, last->detail, false};
        return (struct sg_node_news){
            SG_NODE_WAITING,
            sg_text(guard, "%s is stale, and no restart is requested", sg_label(guard, unit->unit)),
            false};
    }
    return (struct sg_node_news){
        stale->error || stale->units.count == 0 ? SG_NODE_UNKNOWN : SG_NODE_CURRENT, "", false};
}
