#include "runner/checks.h"

#include <syslog.h>

#include "runner/announce.h"
#include "runner/health/node_state.h"
#include "witness/upgrade.h"
#include "witness/witness.h"

bool sg_is_not_held(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_hold hold;

    if (run->driver == SG_COMMAND || !sg_hold_load(run->guard, &hold))
        return true;
    if (hold.until)
        sg_wake_at(wait, sg_now() + (sg_usec)(hold.until - sg_wall_seconds()) * SG_SEC);
    return sg_wait_for(wait, SG_HOLD, "%s", sg_hold_describe(run->guard, &hold));
}

bool sg_is_allowed(struct sg_run *run, struct sg_wait *wait)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(&run->settings->window, now);
    char date[SG_DATE_MAX];

    if (run->settings->mistake && !run->order.is_intercepted)
        return sg_wait_for(wait, SG_BAD_CONFIG, "%s", run->settings->mistake);
    if (!sg_is_not_held(run, wait))
        return false;
    if (run->driver == SG_COMMAND || opens <= now)
        return true;
    sg_wake_at(wait, sg_now() + (sg_usec)(opens - now) * SG_SEC);
    return sg_wait_for(wait, SG_WINDOW, "the window opens at %s", sg_date(opens, date));
}

static bool has_no_work(struct sg_run *run, bool needs_idle_node, struct sg_wait *wait)
{
    struct sg_report verdict;

    sg_look(run->guard, needs_idle_node ? 0 : SG_LOOK_FOR_SCRIPTS, &verdict, NULL);
    if (verdict.verdict == SLURMGUARD_IDLE)
        return true;
    sg_wait_for(wait, verdict.verdict == SLURMGUARD_BUSY ? SG_WORK : SG_DOUBT, "%s",
                verdict.reason);
    wait->pid = verdict.pid;
    return false;
}

static bool has_no_upgrade(struct sg_wait *wait)
{
    pid_t pid;

    if (!sg_upgrade_under_way(&pid, &wait->cause))
        return true;
    sg_blocked(wait, SG_UPGRADE);
    wait->pid = pid;
    return false;
}

bool sg_is_quiet(struct sg_run *run, bool needs_idle_node, struct sg_wait *wait)
{
    return sg_unless_forced(run, has_no_work(run, needs_idle_node, wait), wait) &&
           (run->order.is_intercepted || sg_unless_forced(run, has_no_upgrade(wait), wait));
}

bool sg_has_no_allocation(const struct sg_node *node, struct sg_wait *wait)
{
    return (!node->allocated && !node->completing) ||
           sg_wait_for(wait, SG_CONTROLLER_JOB, "the controller has a job %s on this node",
                       node->allocated ? "allocated" : "completing");
}

bool sg_start_would_undo_nothing(const struct sg_node *node, struct sg_wait *wait)
{
    return sg_may_register(node, &wait->cause) || sg_blocked(wait, SG_PREFLIGHT);
}

bool sg_unless_forced(struct sg_run *run, bool passed, struct sg_wait *wait)
{
    if (passed || !sg_is_forced(run))
        return passed;

    bool risks_start = wait->obstacle == SG_PREFLIGHT || wait->obstacle == SG_UPGRADE ||
                       wait->obstacle == SG_START_LIMIT || wait->obstacle == SG_UNIT_BUSY;
    const char *text = sg_text(
        run->guard, "--force ignores a risk: %s, because %s",
        risks_start ? "the node may not come back as it is" : "jobs may be lost", wait->cause.text);

    if (run->order.flags & SLURMGUARD_DRY_RUN)
        sg_tell(run->guard, LOG_WARNING, "%s", text);
    else
        sg_announce(run->guard, SG_EVENT_FORCED, "", text);
    *wait = (struct sg_wait){0};
    return true;
}
