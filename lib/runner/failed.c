/* Failed: keep the fence and its slot, keep checking, and try again where that can help. */
#include "runner/checks.h"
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
    return has_plan;
}

/* The node is closed anyway, and one unit's failure must not keep the others stale. */
static bool plan_others(struct sg_run *run)
{
    struct sg_names wanted = {1, &run->order.name};
    struct sg_wait refusal = {0};

    if (run->driver == SG_RUNNER)
        return sg_find_wanted(run, NULL, &wanted, &refusal) && sg_is_allowed(run, &refusal) &&
               sg_extend_plan(run, &wanted, &refusal);

    const struct sg_action *own = sg_find_unfinished(&run->progress.plan, run->order.name);

    run->order.is_planned |= own && own->state == SG_PLANNED;
    if (own || run->order.is_planned)
        return false;
    if (sg_is_allowed(run, &refusal) && sg_extend_plan(run, &wanted, &refusal))
        return true;
    sg_put_off(run, run->order.kind, &refusal, 0);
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
