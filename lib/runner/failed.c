/* Failed: keep the fence and its slot, keep checking, and try again where that can help. */
#include "runner/feature.h"
#include "runner/plan.h"

static bool plan_retries(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_actions *plan = &run->progress.plan;
    bool has_plan = false;

    /* A retry may add to the plan, and so move it. */
    for (size_t i = 0, count = plan->count; i < count; i++) {
        const struct sg_action_type *type = sg_type_of(plan->at[i].kind);

        if (type->plan_retry && sg_is_unfinished(&plan->at[i]))
            has_plan |= type->plan_retry(run, &plan->at[i], wait);
    }
    SG_EACH_FEATURE (feature, while_failed)
        has_plan |= (*feature)->while_failed(run, wait);
    SG_EACH (action, plan)
        if (action->state == SG_PLANNED && run->typed.name &&
            sg_equal(action->name, run->typed.name))
            run->typed.is_planned = true;
    return has_plan;
}

/* The node is closed anyway, and one unit's failure must not keep the others stale. */
static bool plan_others(struct sg_run *run)
{
    struct sg_wait refusal = {0};

    if (!sg_review_queue(run, &refusal))
        return false;

    struct sg_choice all = sg_choose_all(run, &run->queue);

    if (sg_make_plan(run, &all, &refusal))
        return true;
    if (refusal.obstacle)
        run->typed.refusal = refusal;
    return false;
}

enum sg_phase sg_failed(struct sg_run *run, struct sg_wait *wait)
{
    enum sg_phase verified = sg_verifying(run, wait);
    bool is_busy = sg_is_settling(&run->progress) || sg_find_running(&run->progress.plan);

    if (verified == SG_OPENING || verified == SG_ACTING || run->driver == SG_CLEANUP ||
        (is_busy && !sg_is_forced(run)))
        return verified;

    bool has_retries = plan_retries(run, wait);

    if (!plan_others(run) && !has_retries)
        return verified;
    *wait = (struct sg_wait){0};
    run->closed_at = 0;
    return SG_ACTING;
}
