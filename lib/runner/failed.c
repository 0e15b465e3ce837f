/* Failed: keep the fence and its slot, keep checking, and try again where that can help. */
#include "runner/plan.h"

/* A command does not wait for the back-off, and tries its own unit whatever is wrong with it. */
static bool is_due(const struct sg_run *run, const struct sg_action *action, struct sg_wait *wait)
{
    bool has_order = run->driver == SG_COMMAND && !run->order.is_planned;

    if (has_order && sg_equal(action->name, run->order.name))
        return action->outcome == SG_UNWELL || (action->outcome == SG_BEGUN && sg_is_forced(run));
    if (action->kind == SG_TASK)
        return run->driver == SG_RUNNER && action->outcome == SG_UNWELL && !action->is_news;
    if (action->outcome != SG_UNWELL || action->finding != SG_WORTH_A_RETRY || action->is_news)
        return false;
    if (has_order || sg_now() >= action->retry_at)
        return true;
    sg_wake_at(wait, action->retry_at);
    return false;
}

static bool has_maintenance_to_finish(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (sg_is_maintenance(action->kind) && action->outcome < SG_UNWELL && !action->has_ended)
            return true;
    return false;
}

static bool plan_retries(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_actions *plan = &run->progress.plan;
    bool is_order_planned = false, has_plan = false;

    /* A retry may add to the plan, and so move it. */
    for (size_t i = 0, count = plan->count; i < count; i++) {
        const struct sg_action_type *type = sg_type_of(plan->at[i].kind);

        if (!type->plan_retry || !is_due(run, &plan->at[i], wait))
            continue;
        /* A task runs alone. */
        if (has_maintenance_to_finish(plan) ? !sg_is_forced(run)
                                            : has_plan && plan->at[i].kind == SG_TASK)
            continue;
        type->plan_retry(run, &plan->at[i]);
        has_plan |= plan->at[i].outcome == SG_PLANNED;
        is_order_planned |= plan->at[i].outcome == SG_PLANNED && run->driver == SG_COMMAND &&
                            sg_equal(plan->at[i].name, run->order.name);
    }
    run->order.is_planned |= is_order_planned;
    return has_plan;
}

/* The node is closed anyway, and one unit's failure must not keep the others stale. */
static bool plan_others(struct sg_run *run)
{
    struct sg_names wanted = {1, &run->order.name};
    struct sg_wait *wait = &run->setback;

    if (has_maintenance_to_finish(&run->progress.plan) && !sg_is_forced(run))
        return false;
    if (run->driver == SG_COMMAND
            ? run->order.is_planned || sg_find_unfinished(&run->progress.plan, run->order.name)
            : !sg_find_wanted(run, &wanted, wait))
        return false;
    return sg_extend_plan(run, &wanted, wait);
}

enum sg_phase sg_failed(struct sg_run *run, struct sg_wait *wait)
{
    enum sg_phase verified = sg_verifying(run, wait);

    if (verified == SG_OPENING || run->driver == SG_CLEANUP ||
        (sg_is_settling(&run->progress) && !sg_is_forced(run)))
        return verified;

    bool has_retries = plan_retries(run, wait);

    if (!plan_others(run) && !has_retries)
        return verified;
    *wait = (struct sg_wait){0};
    run->closed_at = 0;
    return SG_ACTING;
}
