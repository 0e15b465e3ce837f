#include "report/report.h"

#include "runner/obstacle.h"
#include "state/kinds.h"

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
        return "apt or dnf is preparing the upgrade";
    case SG_MAINTENANCE:
        return "a task, an upgrade or a reboot is under way";
    case SG_STAGGER:
        return "a random delay spreads the restarts";
    case SG_NO_SLOT:
        return "other nodes hold all slots";
    case SG_RESERVATION:
        return "a reservation of the site's is in the way";
    case SG_TRIAL:
        return "the update is waiting for a trial to end";
    case SG_TRIAL_FAULT:
        return "the update has not passed its trial; accept or reject it";
    case SG_REJECTED:
        return "the update is rejected";
    case SG_BAD_CONFIG:
        return "slurmguard.conf has a mistake";
    case SG_UNFINISHED:
        return "an upgrade is unfinished; see slurmguard status";
    case SG_PREFLIGHT:
        return "a safety check does not pass; see slurmguard status";
    default:
        return sg_obstacles[obstacle].is_fault ? "a fault is in the way; see slurmguard status"
                                               : NULL;
    }
}

static struct sg_node_news tell(enum sg_node_state state, const char *detail)
{
    return (struct sg_node_news){{state, detail, "", 0, 0}, false};
}

/* Such as "upgrade, reboot and restart", in the order in which they are made. */
static const char *name_pending(struct slurmguard *guard, const struct slurmguard_status *status)
{
    static const char *const words[][2] = {
        {"task", "task"}, {"packages", "upgrade"}, {"reboot", "reboot"}, {"restart", "restart"}};
    struct sg_names found = {0};

    for (size_t i = 0; i < SG_COUNT(words); i++)
        for (size_t j = 0; j < status->pending_count; j++)
            if (sg_equal(status->pending[j]->action, words[i][0]))
                sg_names_add(guard, &found, words[i][1]);
    return sg_enumerate(guard, &found);
}

struct sg_node_news sg_news_of_pending(struct slurmguard *guard,
                                       const struct slurmguard_status *status)
{
    struct sg_node_news news = {
        {SG_NODE_WAITING, "it is about to begin", name_pending(guard, status), INT64_MAX, 0}, true};

    for (size_t i = 0; i < status->pending_count; i++) {
        const struct slurmguard_pending *pending = status->pending[i];
        enum sg_obstacle obstacle = sg_obstacle_named(pending->waits_for);
        const char *reason = describe_wait(obstacle);

        if (obstacle == SG_ACTION_FAILED)
            return tell(SG_NODE_FAILED, pending->detail);
        if (pending->since < news.comment.since)
            news.comment.since = pending->since;
        if (reason && news.is_passing) {
            news.comment.detail = reason;
            /* Each scan repeats the download, which must not hide what the node waits for. */
            news.is_passing = obstacle == SG_DOWNLOAD;
        }
    }
    return news;
}

static bool has_failed(const struct slurmguard_last_restart *last, const char *name)
{
    return last && sg_equal(last->result, "failed") && sg_equal(last->unit, name);
}

struct sg_node_news sg_news_at_rest(struct slurmguard *guard,
                                    const struct slurmguard_status *status,
                                    const struct sg_stale_report *stale,
                                    const struct sg_needs *needs)
{
    const struct slurmguard_last_restart *last = status->last_restart;

    const struct sg_need *gravest = NULL;

    /* The later ones complete the earlier ones, as a reboot does an upgrade. */
    SG_EACH (need, needs)
        if (!gravest || need->is_certain)
            gravest = need;
    if (gravest && gravest->is_certain && has_failed(last, gravest->name))
        return tell(SG_NODE_FAILED, last->detail);
    SG_EACH (unit, &stale->units) {
        if (unit->file_count == 0)
            continue;
        /* The runner has given up, and the unit is as stale as it was then. */
        if (has_failed(last, unit->unit) && last->time >= unit->since)
            return tell(SG_NODE_FAILED, last->detail);
        return tell(SG_NODE_WAITING, sg_text(guard, "%s is stale, and no restart is requested",
                                             sg_label(guard, unit->unit)));
    }
    if (gravest)
        return tell(SG_NODE_WAITING, gravest->summary);
    /* The mistake may hide the lines that name packages or units. */
    if (status->config_error)
        return tell(SG_NODE_WAITING, describe_wait(SG_BAD_CONFIG));
    if (stale->error || stale->units.count == 0)
        return tell(SG_NODE_UNKNOWN, "");
    /* `fleet` reads a central hold from the controller. */
    return tell(SG_NODE_CURRENT,
                status->hold && !status->hold->central ? describe_wait(SG_HOLD) : "");
}
