/* A reload: slurmd executes itself again, under its jobs. If the new one fails, the old one carries
 * on. */
#include "actions/restart/interceptor.h"
#include "actions/restart/service.h"
#include "runner/health/stale.h"
#include "runner/overdue.h"
#include "runner/plan.h"
#include "systemd/daemons.h"
#include "witness/witness.h"

static bool is_safe(struct sg_run *run, const struct sg_slurmd *slurmd, const struct sg_unit *unit,
                    struct sg_error *error)
{
    struct sg_report work;

    if (slurmd->release < 2311)
        return sg_fail(error, "Slurm %u.%02u does not execute itself again; that came with 23.11",
                       slurmd->release / 100, slurmd->release % 100);
    if (!slurmd->notifies_systemd || slurmd->pid != unit->pid)
        return sg_fail(error, "slurmd is not the unit's main process, started with --systemd");
    sg_look(run->guard, SG_LOOK_BRIEFLY, &work, NULL);
    if (slurmd->release < 2511 && (slurmd->cleans || sg_unit_would_kill(unit, work.pid)))
        return sg_fail(error,
                       "before Slurm 25.11 systemd can lose track of a reloading slurmd, which "
                       "with %s%s would kill the jobs",
                       slurmd->cleans ? "-c" : "KillMode=", slurmd->cleans ? "" : unit->kill_mode);
    return true;
}

static bool plan(struct sg_run *run, struct sg_draft *draft, const struct sg_entry *entry,
                 struct sg_wait *wait)
{
    const char *name = entry->request.name;
    struct sg_action action = {
        .kind = SG_RELOAD, .name = name, .detail = "", .planned_at = sg_now()};
    struct sg_unit unit;

    if (!sg_equal(name, draft->slurmd_unit))
        return sg_wait_for(wait, SG_PREFLIGHT, "no slurmd process runs in the unit %s", name);
    if (!sg_unit_read(run->guard, name, &unit, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    if (!is_safe(run, &draft->slurmd, &unit, &wait->cause))
        return sg_blocked(wait, SG_PREFLIGHT);
    if (!sg_slurmd_passes_preflight(run, draft, wait))
        return false;
    action.old_pid = (uint64_t)unit.pid;
    action.tried_at = sg_now();
    return SG_ADD(run->guard, &draft->actions, &action) ||
           sg_wait_for(wait, SG_DOUBT, "out of memory");
}

static bool runs_as_before(const struct sg_action *action, const struct sg_unit *unit)
{
    return unit->state == SG_UNIT_RUNNING && (uint64_t)unit->pid == action->old_pid;
}

/* Someone else's, which an interceptor may yet cancel. A reload makes no job. */
static bool awaits_restart(struct sg_run *run, const struct sg_action *action,
                           const struct sg_unit *unit)
{
    uint32_t job;

    return unit->state == SG_UNIT_CHANGING && (uint64_t)unit->pid == action->old_pid &&
           sg_find_job(run->guard, unit->name, "restart", &job, NULL) && job;
}

static enum sg_readiness inspect(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait)
{
    if (!sg_unit_read(run->guard, action->name, &target->unit, &wait->cause))
        return sg_not_yet(wait, SG_DOUBT);
    if (awaits_restart(run, action, &target->unit)) {
        sg_wait_for(wait, SG_UNIT_BUSY, "systemd is about to restart %s", action->name);
        return SG_PUT_OFF;
    }
    return runs_as_before(action, &target->unit) ? SG_READY : sg_note_begun(run, action);
}

static bool act(struct sg_run *run, struct sg_action *action, const union sg_target *target,
                struct sg_wait *wait)
{
    bool was_in_doubt = action->may_be_sent;

    /* For a moment nothing shows a reload, so the next process must learn of it from the file. */
    action->may_be_sent = true;
    if (!sg_progress_store(run->guard, &run->progress, &wait->cause)) {
        action->may_be_sent = was_in_doubt;
        return sg_blocked(wait, SG_NO_STORAGE);
    }
    /* Only the answer may have been lost. */
    if (!sg_unit_hang_up(run->guard, &target->unit, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    action->may_be_sent = false;
    return true;
}

static void leave_untried(struct sg_action *action, const union sg_target *target)
{
    (void)target;
    if (action->may_be_sent)
        action->state = SG_BEGUN;
}

static enum sg_condition verify(struct sg_run *run, struct sg_action *action, struct sg_wait *found)
{
    struct sg_error *cause = &found->cause;
    struct sg_unit unit;

    if (!sg_read_planned_unit(run, action->name, &unit, cause))
        return SG_UNKNOWN;
    if (!runs_as_before(action, &unit))
        return sg_verify_unit(run, action, &unit, cause);
    if (sg_now() <= sg_max(run->progress.acted_at, action->tried_at) + SG_SETTLE_TIME) {
        sg_explain(cause, "slurmd %s executing itself again",
                   action->may_be_sent ? "may be" : "is");
        return SG_UNDER_WAY;
    }
    if (action->may_be_sent)
        action->state = SG_NOT_MADE;
    return SG_WELL;
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    struct sg_unit unit;

    if (!sg_read_planned_unit(run, action->name, &unit, cause))
        return false;
    /* Someone else has restarted it meanwhile. */
    if (unit.state == SG_UNIT_RUNNING && unit.started_at > action->planned_at)
        action->kind = SG_RESTART;
    if (!sg_conclude_unit(run, action, &unit, !runs_as_before(action, &unit), cause))
        return false;
    if (sg_is_unfinished(action)) {
        action->state = SG_GIVEN_UP;
        action->detail = sg_text(run->guard,
                                 "the reload of %s failed: it has not executed itself again, and "
                                 "PID %d carries on; its log says why",
                                 sg_label(run->guard, action->name), unit.pid);

        struct sg_wait why = {0};

        sg_wait_for(&why, SG_ACTION_FAILED, "%s", action->detail);
        sg_put_off(run, SG_RELOAD, &why, SG_HOUR);
    }
    return true;
}

const struct sg_action_type sg_reload_type = {
    .done = "reloaded",
    .event = SG_EVENT_RELOADED,
    .meets_only_if_stale = true,
    .plan = plan,
    .inspect = inspect,
    .act = act,
    .leave_untried = leave_untried,
    .verify = verify,
    .conclude = conclude,
    .plan_retry = sg_plan_another_restart, /* if there is no old slurmd to carry on */
};

static void postpone_reload(struct sg_run *run, const struct sg_wait *wait)
{
    const struct sg_obstacle_kind *kind = &sg_obstacles[wait->obstacle];
    struct sg_overdue *overdue = &run->overdue;

    overdue->state = kind->is_fault ? SG_DECLINED : SG_POSTPONED;
    overdue->cause = wait->cause;
    if (wait->obstacle == SG_ACTION_FAILED)
        overdue->next_at = sg_now() + SG_HOUR;
    else if (wait->obstacle == SG_WORK)
        sg_try_later(overdue, 100 * SG_MSEC, 5 * SG_SEC);
    else
        sg_try_later(overdue, kind->first_retry, kind->last_retry);
    /* A fleet's upgrades also end together. */
    if (wait->obstacle == SG_UPGRADE)
        overdue->delay = (struct sg_delay){0};
}

/* A reload renews the code and nothing else, so it is of use only to a slurmd that is stale. */
static struct sg_queue list_reloads(struct sg_run *run)
{
    struct sg_daemons running = {0};
    struct sg_queue reloads = {0};

    sg_running_slurmds(run->guard, &running, NULL);
    SG_EACH (entry, &run->queue) {
        const struct sg_request *request = &entry->request;

        if (sg_is_overdue(request, run->settings->overdue_after) && !entry->own.obstacle &&
            sg_find_daemon(&running, request->name) &&
            sg_find_restart_need(run->guard, request->name).state == SG_STALE)
            SG_ADD(run->guard, &reloads,
                   (&(struct sg_entry){.request = *request, .kind = SG_RELOAD}));
    }
    return reloads;
}

bool sg_plan_overdue_reload(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_wait refusal = {0};

    if (!sg_is_work(wait->obstacle) || !sg_calls_for_reload(run))
        return false;

    struct sg_queue reloads = list_reloads(run);
    struct sg_choice all = sg_choose_all(run, &reloads);

    if (reloads.count == 0)
        return false;
    if (sg_is_time_to_try(run)) {
        SG_EACH (entry, &reloads)
            sg_may_begin(run, entry);
        if (sg_make_plan(run, &all, &refusal)) {
            run->overdue.state = SG_UNTRIED;
            return true;
        }
        postpone_reload(run, &refusal);
    }
    sg_wake_at(wait, run->overdue.next_at);
    return false;
}
