/* The stages up to the restart. The runner and `restart` both go through here. */
#include "runner/run.h"

#include <syslog.h>

#include "host/upgrade.h"
#include "report/announce.h"
#include "witness/witness.h"

#define FENCE_MARGIN (2 * SG_MINUTE)
#define STOP_TIMEOUT_MAX SG_HOUR

/* Says what a forced restart puts at risk, and lets it pass. */
static enum sg_obstacle unless_forced(struct sg_run *run, enum sg_obstacle obstacle)
{
    if (!obstacle || !(run->flags & SLURMGUARD_FORCE) || obstacle == SG_NO_STORAGE)
        return obstacle;

    const char *risk =
        obstacle == SG_PREFLIGHT || obstacle == SG_UPGRADE || obstacle == SG_START_LIMIT
            ? "the new process may not come up"
            : "jobs may be lost";

    sg_explain(&run->guard->message, "forcing puts this at risk: %s, as %s", risk,
               run->wait.detail);
    if (run->flags & SLURMGUARD_DRY_RUN)
        sg_tell(run->guard, LOG_WARNING, "%s", run->guard->message.text);
    else
        sg_announce(run->guard, SG_EVENT_FORCED, "", run->guard->message.text);
    return SG_CLEAR;
}

static enum sg_obstacle await_witnesses(struct sg_run *run, bool reload)
{
    struct sg_report verdict;

    sg_look(run->guard, reload ? SG_LOOK_FOR_SCRIPTS : 0, &verdict, NULL);
    if (verdict.verdict == SLURMGUARD_IDLE)
        return SG_CLEAR;
    sg_explain(&run->guard->message, "%s", verdict.reason);
    sg_blocked(run, verdict.verdict == SLURMGUARD_BUSY ? SG_WORK : SG_DOUBT);
    run->wait.pid = verdict.pid;
    return run->wait.obstacle;
}

enum sg_obstacle sg_await_upgrade(struct sg_run *run)
{
    pid_t pid;

    if (!sg_upgrade_under_way(&pid, &run->guard->message))
        return SG_CLEAR;
    sg_blocked(run, SG_UPGRADE);
    run->wait.pid = pid;
    return SG_UPGRADE;
}

enum sg_obstacle sg_await_quiet(struct sg_run *run, bool reload)
{
    if (unless_forced(run, await_witnesses(run, reload)))
        return run->wait.obstacle;
    return unless_forced(run, sg_await_upgrade(run));
}

/* slurmd is watched even when it is not asked for: systemd may carry a restart over to it. */
static void list_affected(const struct sg_plan *plan, struct sg_names *units)
{
    *units = plan->units;
    for (size_t i = 0; i < plan->carried.count; i++)
        sg_names_add(units, plan->carried.at[i]);
    if (*plan->slurmd)
        sg_names_add(units, plan->slurmd);
}

static enum sg_obstacle checked(struct sg_run *run, bool passed)
{
    return passed ? SG_CLEAR : unless_forced(run, sg_blocked(run, SG_PREFLIGHT));
}

enum sg_obstacle sg_preflight(struct sg_run *run, const struct sg_plan *plan,
                              struct sg_readiness *ready)
{
    struct sg_names affected;

    *ready = (struct sg_readiness){0};
    list_affected(plan, &affected);
    for (size_t i = 0; i < affected.count; i++) {
        struct sg_unit unit;

        if (!sg_unit_read(run->guard, affected.at[i], &unit, &run->guard->message))
            return sg_blocked(run, SG_DOUBT);
        /* It comes along if it can, and must not keep slurmd stale. */
        if (!sg_equal(unit.name, plan->slurmd) && !sg_names_has(&plan->units, affected.at[i]))
            continue;
        if (checked(run, sg_preflight_unit(&unit, &run->guard->message)) ||
            (sg_equal(unit.name, plan->slurmd) &&
             checked(run, sg_preflight_slurmd(run->guard, &unit, ready, &run->guard->message))))
            return run->wait.obstacle;
    }
    return SG_CLEAR;
}

/* Also works out how long the fence must last. */
static enum sg_obstacle await_start_limits(struct sg_run *run, const struct sg_plan *plan,
                                           sg_usec *fence_length)
{
    struct sg_names affected;

    *fence_length = FENCE_MARGIN;
    list_affected(plan, &affected);
    for (size_t i = 0; !plan->reload && i < affected.count; i++) {
        struct sg_unit unit;

        if (!sg_unit_read(run->guard, affected.at[i], &unit, &run->guard->message))
            return sg_blocked(run, SG_DOUBT);
        if (unless_forced(run, sg_await_start_limit(run, &unit)))
            return run->wait.obstacle;
        *fence_length += sg_min(unit.stop_timeout, STOP_TIMEOUT_MAX);
    }
    return SG_CLEAR;
}

static void aim_at_node(struct sg_run *run, const struct sg_plan *plan,
                        const struct sg_readiness *ready, sg_usec fence_length)
{
    /* There a dead slurmd leaves us no credentials to renew with; so last until it is noticed. */
    sg_usec until_noticed = ready->site.slurmd_timeout * SG_SEC + SG_MINUTE;

    if (sg_equal(ready->site.auth, "auth/slurm") && until_noticed > fence_length)
        fence_length = until_noticed;
    SG_COPY(run->progress.slurmd, plan->slurmd);
    if (*ready->slurmd.address.node || !(run->progress.gap || run->progress.fenced))
        run->progress.address = ready->slurmd.address;
    run->progress.fence_length = fence_length;
}

static enum sg_obstacle record_intent(struct sg_run *run, const struct sg_plan *plan,
                                      const struct sg_readiness *ready)
{
    struct sg_progress *progress = &run->progress;

    list_affected(plan, &progress->units);
    progress->reloaded_pid = plan->reload ? (uint64_t)ready->slurmd.pid : 0;
    progress->began_at = progress->tried_at = sg_now();
    progress->failures = progress->down.count = 0;
    if (sg_progress_save(run->guard, progress, &run->guard->message))
        return SG_CLEAR;
    progress->units.count = 0;
    return sg_blocked(run, SG_NO_STORAGE);
}

/* systemd may carry each restart over to the others, so they must be up, with a start to spare. */
static bool can_go_on(struct sg_run *run)
{
    const struct sg_names *units = &run->progress.units;
    struct sg_unit unit;

    for (size_t i = 0; i < units->count; i++)
        if (sg_settle(run, units->at[i], &unit) || unit.state != SG_UNIT_RUNNING ||
            !sg_unit_forget_starts(run->guard, &unit, &run->guard->message))
            return false;
    return true;
}

/* Stops at the first trouble. What is left stays requested, and gets a fence of its own. */
static enum sg_obstacle restart_units(struct sg_run *run, const struct sg_plan *plan)
{
    const struct sg_progress *progress = &run->progress;
    struct sg_unit unit;

    for (size_t i = 0; !plan->reload && i < progress->units.count; i++)
        if (sg_unit_read(run->guard, progress->units.at[i], &unit, &run->guard->message))
            sg_count_start(run, &unit);
    for (size_t i = 0; i < plan->units.count && (i == 0 || can_go_on(run)); i++) {
        if (sg_settle(run, plan->units.at[i], &unit))
            return run->wait.obstacle;
        if (unit.state != SG_UNIT_RUNNING || unit.started_at > progress->began_at)
            continue;
        if (!(plan->reload ? sg_unit_hang_up : sg_unit_restart)(run->guard, &unit,
                                                                &run->guard->message))
            return sg_blocked(run, SG_PREFLIGHT);
    }
    return SG_CLEAR;
}

/* Reports `trouble`, whatever has been met since. */
static enum sg_obstacle report(struct sg_run *run, const struct sg_wait *trouble)
{
    run->wait = *trouble;
    return trouble->obstacle;
}

enum sg_obstacle sg_attempt(struct sg_run *run, const struct sg_plan *plan,
                            const struct sg_readiness *ready)
{
    uint64_t slots = run->flags & SLURMGUARD_FORCE ? 0 : run->settings.max_concurrent;
    struct sg_wait trouble = {0};
    sg_usec fence_length;

    /* Preflight has asked the controller already, which spares it a reservation that would fail. */
    if ((!plan->reload && unless_forced(run, sg_await_controller(run, &ready->node))) ||
        await_start_limits(run, plan, &fence_length))
        return run->wait.obstacle;
    if (run->flags & SLURMGUARD_DRY_RUN)
        return SG_CLEAR;

    aim_at_node(run, plan, ready, fence_length);
    if (unless_forced(run, sg_close_node(run, plan->reload, slots)) ||
        record_intent(run, plan, ready)) {
        trouble = run->wait;
        sg_unfence(run, false);
        return report(run, &trouble);
    }
    if (restart_units(run, plan))
        trouble = run->wait;
    return sg_verify(run) ? run->wait.obstacle : report(run, &trouble);
}
