/*
 * Verifying: follow each action, go on with the queue, and then check the node. All that this needs
 * is in the progress file, in systemd and at the controller, so it serves the same after a crash.
 */
#include "runner/actions.h"
#include "runner/health/health.h"
#include "runner/plan.h"

static void record_failure(struct sg_run *run, struct sg_action *action, const char *cause)
{
    /* A command that has done what it was to do must not be thought to need another run. */
    action->detail = sg_text(
        run->guard, sg_has_ended(action) ? "the node is not well after %s: %s" : "%s failed: %s",
        sg_subject(run->guard, action->kind, action->name), cause);
    if (sg_is_failing(action))
        return;
    if (action->state == SG_BEGUN)
        action->state = SG_UNWELL;
    action->retry_at = sg_now() + sg_back_off(SG_SEC, SG_MINUTE, action->failures++);
    /* The failure that keeps it down is the news. */
    action->is_news = action->condition != SG_KEPT_DOWN;
    run->progress.has_failed = true;
}

static void record(struct sg_run *run, struct sg_action *action, enum sg_condition condition,
                   const struct sg_wait *found, struct sg_wait *wait)
{
    static const enum sg_obstacle obstacles[] = {
        [SG_UNDER_WAY] = SG_UNIT_BUSY, [SG_RUNNING] = SG_MAINTENANCE, [SG_UNKNOWN] = SG_DOUBT};

    action->condition = condition;
    if (condition >= SG_WORTH_A_RETRY) {
        record_failure(run, action, found->cause.text);
    } else if (condition != SG_WELL) {
        sg_wait_for(wait, obstacles[condition], "%s", found->cause.text);
        wait->pid = found->pid;
    }
}

static bool has_gone_well(const struct sg_action *action)
{
    return action && sg_is_unfinished(action) && action->condition == SG_WELL;
}

static bool have_all_gone_well(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (sg_is_unfinished(action) && !has_gone_well(action))
            return false;
    return true;
}

/* Maintenance is whole only with the rest of the queue. If that stays blocked, it has failed. */
static void await_queue(struct sg_run *run, const struct sg_wait *blocked, struct sg_wait *wait)
{
    const struct sg_names *owed = &run->progress.owed;
    sg_usec limit = run->progress.acted_at + run->settings->maintenance.timeout;
    const char *cause = blocked->cause.text;

    if (owed->count)
        cause = sg_text(run->guard, "%s cannot begin: %s",
                        sg_subject(run->guard, sg_kind_of(owed->at[0]), owed->at[0]), cause);
    SG_EACH (action, &run->progress.plan) {
        if (!has_gone_well(action) || !sg_has_ended(action) || (!blocked->obstacle && !owed->count))
            continue;
        action->condition = SG_RUNNING;
        if (!blocked->obstacle)
            continue;
        *wait = *blocked;
        /* A command does not try what is owed, so it cannot tell that this stays blocked. */
        if (run->driver != SG_RUNNER && blocked->obstacle != SG_BAD_CONFIG)
            continue;
        if (blocked->obstacle == SG_BAD_CONFIG || sg_now() >= limit)
            record_failure(run, action, cause);
        else
            sg_wake_at(wait, limit);
    }
}

/* The node's health is slurmd's outcome. Without slurmd, it is that of the last actions. */
static void check_node(struct sg_run *run, struct sg_wait *wait)
{
    const struct sg_action *slurmd = sg_find_unfinished(&run->progress.plan, run->progress.slurmd);
    bool is_last = have_all_gone_well(&run->progress.plan);
    struct sg_wait found = {0};

    if (!is_last && !has_gone_well(slurmd))
        return;

    enum sg_condition condition = sg_check_slurmd_and_controller(run, &found.cause);

    bool checks_node = condition == SG_WELL && is_last;

    if (checks_node)
        condition = sg_run_verify_program(run, &found.cause);
    /* Another restart of some other unit would not help slurmd. */
    if (condition == SG_WORTH_A_RETRY && !slurmd)
        condition = SG_BROKEN;
    SG_EACH (action, &run->progress.plan) {
        if (!has_gone_well(action) || (slurmd && action != slurmd))
            continue;
        record(run, action, condition, &found, wait);
        /* The restart was only the last action, so the message blames the maintenance before it. */
        if (checks_node && condition == SG_BROKEN && run->progress.fence.is_for_maintenance &&
            !sg_has_ended(action))
            action->detail = sg_text(run->guard, "the node is not well after its maintenance: %s",
                                     found.cause.text);
    }
}

/* The interceptor lets a restart through while the node is closed, also during a slow check. */
static bool is_slurmd_unchanged(struct sg_run *run, sg_usec since, struct sg_error *cause)
{
    struct sg_unit unit;

    return !*run->progress.slurmd ||
           (sg_read_planned_unit(run, run->progress.slurmd, &unit, cause) &&
            (((unit.state == SG_UNIT_RUNNING || unit.state == SG_UNIT_STOPPED) &&
              unit.started_at < since) ||
             sg_fail(cause, "%s has just changed its state", unit.name)));
}

static void conclude(struct sg_run *run, sg_usec checked_at, struct sg_wait *wait)
{
    struct sg_actions *plan = &run->progress.plan, concluded = {0};
    struct sg_wait found = {0};

    SG_EACH (action, plan) {
        struct sg_action copy = *action;

        if (has_gone_well(action) && sg_has_ended(action) && *action->failure)
            copy.state = SG_CANCELLED;
        else if (has_gone_well(action) &&
                 !sg_type_of(action->kind)->conclude(run, &copy, &found.cause))
            record(run, &copy, SG_UNDER_WAY, &found, wait);
        if (copy.state == SG_DONE && action->state != SG_DONE && copy.has_met_job) {
            copy.state = SG_GIVEN_UP;
            copy.detail = sg_text(run->guard, "%s; but " SG_JOB_GOT_IN, copy.detail);
        }
        SG_ADD(run->guard, &concluded, &copy);
    }
    if (sg_find_unfinished(&concluded, NULL) || is_slurmd_unchanged(run, checked_at, &found.cause))
        *plan = concluded;
    else
        sg_wait_for(wait, SG_UNIT_BUSY, "%s", found.cause.text);
}

static const struct sg_action *first_failure(const struct sg_actions *plan)
{
    const struct sg_action *found = NULL;

    SG_EACH (action, plan)
        if (sg_is_failing(action) &&
            (!found || found->condition == SG_KEPT_DOWN || found->condition < SG_WORTH_A_RETRY))
            found = action;
    return found;
}

enum sg_phase sg_verifying(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    struct sg_wait blocked = {0};

    SG_EACH (action, &progress->plan) {
        struct sg_wait found = {0};

        if (sg_is_unfinished(action))
            record(run, action, sg_type_of(action->kind)->verify(run, action, &found), &found,
                   wait);
    }
    /* `cancel` may have left none. */
    if (sg_find_unfinished(&progress->plan, NULL)) {
        if (sg_plan_what_follows(run, &blocked))
            return SG_ACTING;
        await_queue(run, &blocked, wait);

        sg_usec checked_at = sg_now();

        check_node(run, wait);
        conclude(run, checked_at, wait);
    }

    const struct sg_action *failure = first_failure(&progress->plan);

    if (wait->obstacle == SG_UNIT_BUSY)
        sg_look_again_soon(progress, wait);
    if (failure && !sg_is_settling(progress))
        sg_wait_for(wait, SG_ACTION_FAILED, "%s", failure->detail);
    if (sg_find_unfinished(&progress->plan, NULL))
        return failure ? SG_FAILED : SG_VERIFYING;
    progress->owed = (struct sg_names){0};
    return SG_OPENING;
}
