#include "runner/fence.h"

#include "host/controller.h"
#include "host/slurmd.h"

/* For verifying, beyond what the actions take. A fence that must last longer is renewed. */
#define FENCE_MARGIN (3 * SG_MINUTE)
#define RENEWAL_RETRY (10 * SG_SEC)
/* Someone may delete the fence of a node that has failed. */
#define LONGEST_UNSEEN (5 * SG_MINUTE)

bool sg_resolve_limit(struct sg_run *run, const struct sg_address *address, struct sg_limit limit,
                      uint64_t *nodes, struct sg_error *error)
{
    if (limit.is_percent && !run->cluster_size &&
        !sg_count_nodes(run->guard, address, &run->cluster_size, error))
        return false;
    *nodes = limit.is_percent ? sg_max(run->cluster_size * limit.number / 100, 1) : limit.number;
    return true;
}

bool sg_plan_fence(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    const struct sg_site *site = &draft->slurmd.site;
    struct sg_fence *fence = &run->progress.fence;
    bool is_for_maintenance = sg_is_maintenance(draft->actions.at[0].kind);
    struct sg_limit limit = is_for_maintenance ? run->settings.maintenance.max_concurrent
                                               : run->settings.max_concurrent;
    uint64_t slots = 0;

    if (!sg_is_forced(run) && !run->order.is_intercepted &&
        !sg_resolve_limit(run, &draft->slurmd.address, limit, &slots, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    *fence = (struct sg_fence){true, is_for_maintenance, FENCE_MARGIN + draft->length, slots, 0};
    /* There a dead slurmd leaves us no credentials to renew with; so last until it is noticed. */
    if (sg_equal(site->auth, "auth/slurm"))
        fence->length = sg_max(fence->length, site->slurmd_timeout * SG_SEC + SG_MINUTE);
    return true;
}

void sg_extend_fence(struct sg_run *run, const struct sg_draft *draft)
{
    struct sg_fence *fence = &run->progress.fence;

    if (fence->is_for_maintenance)
        fence->length = sg_max(fence->length, FENCE_MARGIN + draft->length);
}

static enum sg_answer ask_for_fence(struct sg_run *run, bool over_jobs, struct sg_error *error)
{
    const struct sg_progress *progress = &run->progress;
    const struct sg_fence *fence = &progress->fence;
    sg_usec asked_at = sg_now();
    enum sg_answer answer = sg_raise_fence(run->guard, &progress->address, fence, over_jobs, error);

    /* A node that has lost its slot to another must stay closed all the same. */
    if (answer == SG_ANSWER_TAKEN && progress->phase != SG_CLOSING)
        answer = sg_raise_fence(run->guard, &progress->address,
                                &(struct sg_fence){.length = fence->length}, over_jobs, error);
    run->renew_at = answer == SG_ANSWER_DONE ? asked_at + sg_min(fence->length / 2, LONGEST_UNSEEN)
                                             : sg_now() + RENEWAL_RETRY;
    return answer;
}

bool sg_make_fence(struct sg_run *run, bool over_jobs, bool is_first_try, struct sg_wait *wait)
{
    enum sg_answer answer = ask_for_fence(run, over_jobs, &wait->cause);

    if (answer == SG_ANSWER_DONE)
        return true;
    if (answer == SG_ANSWER_FAILED)
        return sg_blocked(wait, SG_NO_FENCE);
    /* A plain no has left nothing to remove. */
    if (is_first_try && !sg_is_forced(run))
        run->progress.fence.may_exist = false;
    if (answer == SG_ANSWER_DENIED)
        return sg_wait_for(wait, SG_NO_FENCE, "%s (fence = none does without one)",
                           wait->cause.text);
    return sg_blocked(wait, answer == SG_ANSWER_TAKEN ? SG_NO_SLOT : SG_CONTROLLER_JOB);
}

void sg_keep_fence(struct sg_run *run, struct sg_wait *wait)
{
    if (!run->progress.fence.may_exist)
        return;
    if (sg_now() >= run->renew_at)
        ask_for_fence(run, true, NULL);
    sg_wake_at(wait, run->renew_at);
}

bool sg_lift_reservations(struct sg_run *run, struct sg_error *error)
{
    const struct sg_address *stored = &run->progress.address;
    bool gap_too = run->progress.gap == SG_GAP_UNWANTED;
    struct sg_slurmd now;

    if (sg_lift(run->guard, stored, gap_too, error))
        return true;
    /* Slurm's files may have moved since the reservation was made. */
    if (!sg_slurmd_describe(run->guard, NULL, &now, NULL) ||
        (sg_equal(now.address.conf, stored->conf) &&
         sg_equal(now.address.library_path, stored->library_path)))
        return false;
    now.address.node = stored->node;
    return sg_lift(run->guard, &now.address, gap_too, error);
}
