/* A restart of a service by systemd. It needs an idle node, and is retried if it fails. */
#include "actions/restart/service.h"
#include "runner/fence.h"
#include "runner/health/health.h"
#include "runner/plan.h"
#include "runner/queue.h"
#include "slurm/controller.h"
#include "slurm/preflight.h"

static struct sg_action new_restart(const char *name)
{
    return (struct sg_action){.kind = SG_RESTART,
                              .name = name,
                              .detail = "",
                              .planned_at = sg_now(),
                              .tried_at = sg_now()};
}

static bool has_start_to_spare(struct sg_run *run, const struct sg_unit *unit, struct sg_wait *wait)
{
    sg_usec time = sg_next_start_at(run->guard, unit);

    if (!time)
        return true;
    sg_wake_at(wait, time);
    sg_wait_for(wait, SG_START_LIMIT,
                "%s has used up the starts that its StartLimitBurst= allows for now", unit->name);
    return sg_takes_risk(run, wait);
}

/* Adds what systemd would do to slurmd and to `units =` along with a restart of `name`. */
static bool find_propagated(struct sg_run *run, const char *slurmd, const char *name,
                            struct sg_actions *found, struct sg_error *error)
{
    struct sg_names others = {0};

    if (!sg_units_matching(run->guard, &run->settings->units, &others, error))
        return false;
    if (*slurmd)
        sg_names_add(run->guard, &others, slurmd);
    SG_EACH (other, &others) {
        struct sg_action action = new_restart(*other);
        struct sg_links links;
        struct sg_unit unit;

        if (sg_equal(*other, name))
            continue;
        if (!sg_unit_links(run->guard, *other, &links, error))
            return false;
        if (!sg_names_has(&links.all, name))
            continue;
        if (!sg_unit_read(run->guard, *other, &unit, error))
            return false;
        /* The stop could reach it just after it has come up, and nobody would start it again. */
        if (unit.state == SG_UNIT_CHANGING && !sg_names_has(&links.restarting, name))
            return sg_fail(error, "systemd is starting or stopping %s", unit.name);
        if (unit.state != SG_UNIT_RUNNING)
            continue;
        action.is_propagated = true;
        /* Where only the stop reaches it, the start is left to us. */
        if (!sg_names_has(&links.restarting, name))
            action.down_at = sg_now();
        SG_ADD(run->guard, found, &action);
    }
    return true;
}

/* One that is asked for moves to the end, behind the units that it needs. */
static void merge(struct slurmguard *guard, struct sg_actions *plan, const struct sg_actions *more)
{
    SG_EACH (action, more) {
        struct sg_action *known = sg_find_unfinished(plan, action->name), merged = *action;

        if (known && known->state != SG_PLANNED)
            continue;
        if (known) {
            merged = *known;
            merged.is_propagated &= action->is_propagated;
            merged.down_at = sg_max(known->down_at, action->down_at);
            known->state = SG_NOT_MADE;
        }
        SG_ADD(guard, plan, &merged);
    }
}

static bool passes_preflight(struct sg_run *run, struct sg_draft *draft,
                             const struct sg_action *action, struct sg_wait *wait)
{
    struct sg_unit unit;

    if (!sg_unit_read(run->guard, action->name, &unit, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    draft->length += sg_min(unit.stop_timeout, SG_HOUR);
    if (!has_start_to_spare(run, &unit, wait))
        return false;
    if (!sg_unit_could_start_now(run->guard, unit.name, &wait->cause))
        sg_blocked(wait, SG_UNIT_BUSY);
    if (wait->obstacle && !sg_takes_risk(run, wait))
        return false;
    if (sg_equal(unit.name, draft->slurmd_unit))
        return sg_slurmd_passes_preflight(run, draft, wait);
    /* Such a one comes along if it can, and must not keep slurmd stale. */
    return action->is_propagated || sg_preflight_unit(&unit, &wait->cause) ||
           sg_blocked(wait, SG_PREFLIGHT) || sg_takes_risk(run, wait);
}

static bool plan(struct sg_run *run, struct sg_draft *draft, const struct sg_entry *entry,
                 struct sg_wait *wait)
{
    const char *name = entry->request.name;
    struct sg_action asked = new_restart(name);
    struct sg_actions affected = {0};
    struct sg_unit unit;

    if (!sg_unit_read(run->guard, name, &unit, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    /* It is its caller's to make, who needs only the fence from us. */
    if (run->typed.is_intercepted) {
        asked.is_propagated = true;
        draft->length += sg_min(unit.stop_timeout, SG_HOUR);
        return SG_ADD(run->guard, &draft->actions, &asked);
    }
    if (unit.state == SG_UNIT_CHANGING)
        return sg_wait_for(wait, SG_UNIT_BUSY, "systemd is starting or stopping %s", name);
    if (unit.state != SG_UNIT_RUNNING)
        return sg_wait_for(wait, SG_PREFLIGHT, "it is not running");
    SG_ADD(run->guard, &affected, &asked);
    if (!find_propagated(run, draft->slurmd_unit, name, &affected, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (action, &affected)
        if (!passes_preflight(run, draft, action, wait))
            return false;
    merge(run->guard, &draft->actions, &affected);
    return true;
}

/* An earlier action may have done it, or this one in a process that was then killed. */
static bool needs_effect(const struct sg_action *action, const struct sg_unit *unit)
{
    if (unit->state == SG_UNIT_CHANGING || unit->started_at > action->tried_at)
        return false;
    if (unit->state == SG_UNIT_RUNNING)
        return !action->is_propagated;
    return sg_is_left_down(action, unit) && (action->failures || unit->state == SG_UNIT_STOPPED);
}

static bool may_start(struct sg_run *run, const struct sg_action *action, struct sg_wait *wait)
{
    const struct sg_address *address = &run->progress.address;
    struct sg_node node;
    struct sg_site site;

    if (!sg_equal(action->name, run->progress.slurmd))
        return true;
    if (sg_ask_node(run->guard, address, &node, &wait->cause))
        return sg_start_would_undo_nothing(&node, wait) || sg_takes_risk(run, wait);
    /* With auth/slurm, or with files that slurmd fetches, nobody can ask until slurmd is back. */
    return sg_ask(run->guard, address, SG_READ_SITE, NULL, &site, NULL) != SG_ANSWER_DONE ||
           sg_equal(site.auth, "auth/slurm") || sg_blocked(wait, SG_DOUBT) ||
           sg_takes_risk(run, wait);
}

static bool could_all_start(struct sg_run *run, const struct sg_action *action,
                            struct sg_wait *wait)
{
    SG_EACH (other, &run->progress.plan)
        if ((other == action || (sg_is_unfinished(other) && other->is_propagated)) &&
            !sg_unit_could_start_now(run->guard, other->name, &wait->cause))
            return sg_blocked(wait, SG_UNIT_BUSY);
    return true;
}

/* systemd may propagate each restart to the others, so they all need a start to spare. */
static bool count_starts(struct sg_run *run, const struct sg_action *action,
                         const struct sg_unit *own, struct sg_wait *wait)
{
    bool are_cleared = true;

    SG_EACH (other, &run->progress.plan) {
        struct sg_unit unit = *own;

        if (!sg_is_unfinished(other) || sg_is_maintenance(other->kind))
            continue;
        if (other != action && !sg_unit_read(run->guard, other->name, &unit, &wait->cause))
            are_cleared = false;
        else if (other == action || unit.state == SG_UNIT_RUNNING)
            are_cleared &= sg_count_start(run->guard, &unit,
                                          other->tried_at > run->progress.acted_at, &wait->cause);
    }
    /* A unit that is down has nothing to lose. */
    return are_cleared || own->state != SG_UNIT_RUNNING || sg_is_forced(run) ||
           sg_blocked(wait, SG_DOUBT);
}

/* Whether the plan expects, in its turn, what a restart is about to do to this running unit. */
static bool is_expected(struct sg_run *run, const struct sg_action *reached)
{
    const struct sg_action *known = sg_find_unfinished(&run->progress.plan, reached->name);
    struct sg_unit unit;

    return known && known->state == SG_PLANNED &&
           (!reached->down_at || (sg_unit_read(run->guard, known->name, &unit, NULL) &&
                                  unit.active_at < known->down_at));
}

static void expect(struct sg_run *run, struct sg_action reached)
{
    struct sg_action *known = sg_find_unfinished(&run->progress.plan, reached.name);

    if (known) {
        reached.planned_at = known->planned_at;
        reached.failures = known->failures;
        reached.detail = known->detail;
        known->state = SG_NOT_MADE;
    }
    if (sg_equal(reached.name, run->progress.slurmd)) {
        sg_await_next_second(sg_wall_seconds());
        run->progress.before.slurmd_started = 0;
        run->closed_at = 0; /* the gate has more to check before a start of slurmd */
    }
    SG_ADD(run->guard, &run->progress.plan, &reached);
}

/* Whether a unit of the plan has stopped before any action could reach it. */
static bool was_stopped_by_another(struct sg_run *run, const struct sg_action *action)
{
    struct sg_links links;
    struct sg_unit unit;
    /* A retry finds its unit as the failure has left it. */
    bool was_running = action->is_propagated || !action->failures;

    if (action->kind != SG_RESTART || action->state != SG_PLANNED || !was_running ||
        !sg_unit_read(run->guard, action->name, &unit, NULL) || unit.state != SG_UNIT_STOPPED ||
        !sg_unit_links(run->guard, action->name, &links, NULL))
        return false;
    SG_EACH (other, &run->progress.plan)
        if (other->state == SG_BEGUN && sg_names_has(&links.all, other->name))
            return false;
    return true;
}

/*
 * Units may have come up, stopped or been cancelled since the plan was made. False if this has
 * changed it, which must be stored before the effect.
 */
static bool is_plan_whole(struct sg_run *run, const char *name, struct sg_wait *wait)
{
    struct sg_actions reached = {0};
    bool is_whole = true;

    if (!find_propagated(run, run->progress.slurmd, name, &reached, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (action, &run->progress.plan) {
        if (!was_stopped_by_another(run, action))
            continue;
        /* Without the action, no failure of another unit can later pass for the cause. */
        if (!action->down_at)
            action->state = SG_NOT_MADE;
        action->down_at = 0;
        is_whole = false;
    }
    SG_EACH (action, &reached) {
        if (is_expected(run, action))
            continue;
        expect(run, *action);
        is_whole = false;
    }
    return is_whole;
}

/* What was not tried has not failed. An earlier try is still verified, and its failure stands. */
static void leave_untried(struct sg_action *action, const union sg_target *target)
{
    const struct sg_unit *unit = &target->unit;

    if (unit->state == SG_UNIT_RUNNING)
        action->down_at = 0; /* so a later stop is someone else's */
    if (!action->failures) {
        bool is_untouched =
            unit->state == SG_UNIT_RUNNING && unit->started_at <= action->planned_at;

        action->state = is_untouched ? SG_NOT_MADE : SG_BEGUN;
        return;
    }
    action->state = SG_UNWELL;
    action->retry_at = sg_now() + sg_back_off(SG_SEC, SG_MINUTE, action->failures++);
}

static enum sg_readiness inspect(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    struct sg_unit *unit = &target->unit;
    bool may_settle = sg_now() < progress->acted_at + SG_SETTLE_TIME;

    if (!sg_read_planned_unit(run, action->name, unit, &wait->cause))
        return sg_not_yet(wait, SG_DOUBT);
    /* It may be on its way down, to be started by us. */
    if (unit->state == SG_UNIT_CHANGING && action->down_at && may_settle) {
        sg_wait_for(wait, SG_UNIT_BUSY, "systemd is starting or stopping %s", unit->name);
        return SG_NOT_YET;
    }
    /* The action that was to stop it may have been put off. */
    if (action->down_at && was_stopped_by_another(run, action))
        action->down_at = 0;
    if (!needs_effect(action, unit)) {
        action->state = SG_BEGUN;
        /* A process that was killed after the effect has not stored its time. */
        if (unit->state == SG_UNIT_CHANGING && action->tried_at > progress->acted_at)
            progress->acted_at = sg_now();
        if (unit->state == SG_UNIT_RUNNING && unit->started_at <= action->tried_at)
            leave_untried(action, target);
        return SG_MADE;
    }
    if (unit->state != SG_UNIT_RUNNING)
        return may_start(run, action, wait) ? SG_HARMLESS : SG_PUT_OFF;
    if (!is_plan_whole(run, action->name, wait))
        return SG_NOT_YET;
    if (sg_is_forced(run) || could_all_start(run, action, wait))
        return SG_READY;
    /* An earlier action's restart may still be passing through the units that this one affects. */
    sg_look_again_soon(progress, wait);
    return may_settle && progress->acted_at > action->tried_at ? SG_NOT_YET : SG_PUT_OFF;
}

/* The gate may have taken long. After a no, inspect() takes in what has changed meanwhile. */
static bool is_as_inspected(struct sg_run *run, const struct sg_unit *inspected,
                            struct sg_wait *wait)
{
    struct sg_actions reached = {0};
    struct sg_unit unit;

    if (inspected->state != SG_UNIT_RUNNING)
        return true;
    if (!find_propagated(run, run->progress.slurmd, inspected->name, &reached, &wait->cause) ||
        !sg_unit_read(run->guard, inspected->name, &unit, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    /* If it has crashed, the reset of its start count would make that look like a stop. */
    if (unit.state != SG_UNIT_RUNNING)
        return sg_wait_for(wait, SG_UNIT_BUSY, "%s has just changed its state", unit.name);
    SG_EACH (action, &reached)
        if (!is_expected(run, action))
            return sg_wait_for(wait, SG_UNIT_BUSY, "%s has just changed its state", action->name);
    return true;
}

static bool act(struct sg_run *run, struct sg_action *action, const union sg_target *target,
                struct sg_wait *wait)
{
    return is_as_inspected(run, &target->unit, wait) &&
           count_starts(run, action, &target->unit, wait) &&
           (sg_unit_restart(run->guard, &target->unit, &wait->cause) || sg_blocked(wait, SG_DOUBT));
}

static enum sg_condition verify(struct sg_run *run, struct sg_action *action, struct sg_wait *found)
{
    struct sg_unit unit;

    return sg_read_planned_unit(run, action->name, &unit, &found->cause)
               ? sg_verify_unit(run, action, &unit, &found->cause)
               : SG_UNKNOWN;
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    struct sg_unit unit;

    if (!sg_read_planned_unit(run, action->name, &unit, cause) ||
        !sg_conclude_unit(run, action, &unit, unit.started_at > action->planned_at, cause))
        return false;
    if (sg_is_unfinished(action))
        action->state = SG_NOT_MADE;
    return true;
}

/* A command does not wait for the back-off, and tries its own unit whatever is wrong with it. */
static bool is_due(const struct sg_run *run, const struct sg_action *action, struct sg_wait *wait)
{
    bool is_typed = run->typed.name && !run->typed.is_planned;

    if (is_typed && sg_equal(action->name, run->typed.name))
        return action->state == SG_UNWELL || (action->state == SG_BEGUN && sg_is_forced(run));
    if (action->state != SG_UNWELL || action->condition != SG_WORTH_A_RETRY || action->is_news)
        return false;
    if (is_typed || sg_now() >= action->retry_at)
        return true;
    sg_wake_at(wait, action->retry_at);
    return false;
}

/* A retry completes what has begun, so only a hold and work stop it. A unit that is down has no
 * jobs. */
static bool may_retry(struct sg_run *run, const struct sg_action *action,
                      const struct sg_unit *unit, struct sg_actions *propagated,
                      struct sg_wait *wait)
{
    struct sg_entry retry = {.kind = SG_RESTART,
                             .skips =
                                 run->typed.skips | SG_ONLY(SG_BAD_CONFIG) | SG_ONLY(SG_WINDOW)};

    if (unit->state == SG_UNIT_CHANGING || !has_start_to_spare(run, unit, wait))
        return false;
    if (unit->state != SG_UNIT_RUNNING)
        return may_start(run, action, wait);
    if (!sg_may_begin(run, &retry)) {
        *wait = retry.wait;
        return false;
    }
    return find_propagated(run, run->progress.slurmd, unit->name, propagated, NULL) &&
           may_start(run, action, wait);
}

/* Once the unit is up again, nothing shows that its failure has kept another one down. */
static bool have_others_been_seen(struct sg_run *run, struct sg_wait *wait)
{
    SG_EACH (other, &run->progress.plan)
        if (other->kind == SG_RESTART && other->state == SG_BEGUN &&
            other->condition == SG_UNKNOWN && verify(run, other, wait) == SG_UNKNOWN)
            return sg_blocked(wait, SG_DOUBT);
    return true;
}

bool sg_plan_another_restart(struct sg_run *run, struct sg_action *action, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    struct sg_actions propagated = {0};
    struct sg_wait refusal = {0};
    struct sg_unit unit;

    if (!is_due(run, action, wait) || !sg_unit_read(run->guard, action->name, &unit, NULL))
        return false;
    if (!have_others_been_seen(run, &refusal) ||
        !may_retry(run, action, &unit, &propagated, &refusal)) {
        run->typed.refusal = refusal;
        return false;
    }
    if (sg_equal(action->name, progress->slurmd) ||
        sg_find_unfinished(&propagated, progress->slurmd)) {
        sg_await_next_second(sg_wall_time_of(unit.process_started_at));
        progress->before.slurmd_started = 0;
    }

    action->kind = SG_RESTART;
    action->state = SG_PLANNED;
    action->is_propagated = false;
    action->tried_at = sg_now();
    merge(run->guard, &progress->plan, &propagated);
    return true;
}

const struct sg_action_type sg_restart_type = {
    .done = "restarted",
    .event = SG_EVENT_RESTARTED,
    .needs_idle_node = true,
    .reason_to_end = sg_reason_to_end_restart,
    .plan = plan,
    .inspect = inspect,
    .act = act,
    .leave_untried = leave_untried,
    .verify = verify,
    .conclude = conclude,
    .plan_retry = sg_plan_another_restart,
};
