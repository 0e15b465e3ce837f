/* overdue_action = reload: slurmd executes itself again, under its jobs. */
#include "runner/overdue.h"

static enum sg_obstacle check_reload_hazards(struct sg_run *run, const struct sg_plan *plan,
                                             const struct sg_readiness *ready, pid_t step)
{
    struct sg_unit unit;

    if (!sg_unit_read(run->guard, plan->slurmd, &unit, &run->guard->message))
        return sg_blocked(run, SG_DOUBT);
    if (ready->release < 2311)
        sg_explain(&run->guard->message,
                   "Slurm %u.%02u does not execute itself again; that came with 23.11",
                   ready->release / 100, ready->release % 100);
    else if (!ready->slurmd.notifies_systemd || ready->slurmd.pid != unit.pid)
        sg_explain(&run->guard->message,
                   "slurmd is not the unit's main process, started with --systemd");
    else if (ready->release < 2511 && (ready->slurmd.cleans || sg_unit_would_kill(&unit, step)))
        sg_explain(
            &run->guard->message,
            "before Slurm 25.11 systemd can lose track of a reloading slurmd, "
            "which with %s%s would kill the jobs",
            ready->slurmd.cleans ? "-c" : "KillMode=", ready->slurmd.cleans ? "" : unit.kill_mode);
    else
        return SG_CLEAR;
    return sg_blocked(run, SG_PREFLIGHT);
}

enum sg_obstacle sg_reload(struct sg_run *run, const struct sg_plan *all)
{
    struct sg_plan plan = {.reload = true};
    struct sg_readiness ready;
    pid_t step = run->wait.pid;

    SG_COPY(plan.slurmd, all->slurmd);
    sg_names_add(&plan.units, plan.slurmd);
    if (!sg_await_quiet(run, true) && !sg_preflight(run, &plan, &ready) &&
        !check_reload_hazards(run, &plan, &ready, step) && !sg_attempt(run, &plan, &ready)) {
        forget_last_try(run);
        return SG_CLEAR;
    }

    enum sg_obstacle obstacle = run->wait.obstacle;

    decline(run, sg_obstacles[obstacle].is_fault ? NO_RELOAD : NO_RELOAD YET, run->wait.detail);
    if (obstacle == SG_RESTART_FAILED)
        run->overdue.next_at = sg_now() + SG_HOUR;
    else if (obstacle == SG_WORK)
        try_later(run, 100 * SG_MSEC, 5 * SG_SEC);
    else
        try_later(run, sg_obstacles[obstacle].first_retry, sg_obstacles[obstacle].last_retry);
    /* A fleet's upgrades also end together. */
    if (obstacle == SG_UPGRADE)
        run->overdue.next_at += sg_random(run->settings.stagger);
    return obstacle;
}
