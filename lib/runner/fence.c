#include "runner/fence.h"

#include "runner/feature.h"
#include "slurm/controller.h"
#include "witness/witness.h"

/* For verifying, beyond what the actions take. A fence that must last longer is renewed. */
#define FENCE_MARGIN (3 * SG_MINUTE)
#define LONGEST_FENCE (7 * SG_DAY)

bool sg_resolve_limit(struct sg_run *run, const struct sg_address *address, struct sg_limit limit,
                      uint64_t *nodes, struct sg_error *error)
{
    if (limit.is_percent && !run->cluster_size &&
        sg_ask(run->guard, address, SG_COUNT_NODES, NULL, &run->cluster_size, error) !=
            SG_ANSWER_DONE)
        return false;
    *nodes = limit.is_percent ? sg_max(run->cluster_size * limit.number / 100, 1) : limit.number;
    return true;
}

bool sg_fence_would_hold(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    return sg_check_maintenance(run->guard, &draft->slurmd.address,
                                run->settings->maintenance.partitions,
                                &wait->cause) == SG_ANSWER_DONE ||
           sg_blocked(wait, SG_PREFLIGHT);
}

static sg_usec length_for(const struct sg_draft *draft)
{
    return FENCE_MARGIN + sg_min(draft->length, LONGEST_FENCE);
}

bool sg_plan_fence(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    const struct sg_site *site = &draft->slurmd.site;
    struct sg_fence *fence = &run->progress.fence;
    bool is_for_maintenance = sg_is_maintenance(draft->actions.at[0].kind);
    struct sg_limit limit = is_for_maintenance ? run->settings->maintenance.max_concurrent
                                               : run->settings->max_concurrent;
    uint64_t slots = 0;
    bool may_skip_slot = false;

    SG_EACH_FEATURE (feature, needs_no_slot)
        may_skip_slot |= draft->maintenance && (*feature)->needs_no_slot(run, draft->maintenance);
    if (!sg_skips(run, SG_NO_SLOT) &&
        !sg_resolve_limit(run, &draft->slurmd.address, limit, &slots, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    *fence = (struct sg_fence){.may_exist = true,
                               .is_for_maintenance = is_for_maintenance,
                               .may_skip_slot = may_skip_slot,
                               .length = length_for(draft),
                               .slots = slots,
                               .partitions = run->settings->maintenance.partitions};
    /* There a dead slurmd leaves us no credentials to renew with; so last until it is noticed. */
    if (sg_equal(site->auth, "auth/slurm"))
        fence->length = sg_max(fence->length, site->slurmd_timeout * SG_SEC + SG_MINUTE);
    return true;
}

void sg_extend_fence(struct sg_run *run, const struct sg_draft *draft)
{
    struct sg_fence *fence = &run->progress.fence;

    if (fence->is_for_maintenance)
        fence->length = sg_max(fence->length, length_for(draft));
}

/* For each request that the plan is yet to meet. A typed one is in no file, and goes ahead. */
static bool review_fence(struct sg_run *run, const struct sg_reservations *list,
                         struct sg_wait *wait)
{
    struct sg_requests requests = {0};

    if (run->driver == SG_RUNNER && !sg_requests_list(run->guard, &requests, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    SG_EACH (request, &requests) {
        const struct sg_action *action = sg_find_unfinished(&run->progress.plan, request->name);
        struct sg_entry entry = sg_entry_of(run->guard, request, &run->progress);

        if (!action || action->state != SG_PLANNED || action->is_propagated)
            continue;
        SG_EACH_FEATURE (feature, review_fence)
            if (!(*feature)->review_fence(run, &entry, list, wait))
                return false;
    }
    return true;
}

bool sg_make_fence(struct sg_run *run, bool over_jobs, bool is_first_try, struct sg_wait *wait)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_for_fence(run->guard, &run->progress, &run->fence, &list, &wait->cause);

    if (answer == SG_ANSWER_DONE && !review_fence(run, &list, wait)) {
        run->progress.fence.may_exist = !is_first_try;
        return false;
    }
    if (answer == SG_ANSWER_DONE)
        answer = sg_renew_listed_fence(run->guard, &run->progress, &run->fence, &list, over_jobs,
                                       !sg_skips(run, SG_HOLD), &wait->cause);
    if (answer == SG_ANSWER_DONE)
        return true;
    if (answer == SG_ANSWER_FAILED)
        return sg_blocked(wait, SG_NO_FENCE);
    /* The controller has answered, and refused, so there is nothing to remove. */
    if (is_first_try && !sg_is_forced(run))
        run->progress.fence.may_exist = false;
    if (answer == SG_ANSWER_DENIED)
        return sg_wait_for(wait, SG_NO_FENCE, "%s (fence = none does without one)",
                           wait->cause.text);
    return sg_blocked(wait, answer == SG_ANSWER_TAKEN  ? SG_NO_SLOT
                            : answer == SG_ANSWER_HELD ? SG_HOLD
                                                       : SG_CONTROLLER_JOB);
}

bool sg_fence_is_saved(const struct sg_run *run, struct sg_wait *wait)
{
    const struct sg_fence_watch *watch = &run->fence;

    if (*watch->power_fault.text)
        return sg_wait_for(wait, SG_PREFLIGHT, "%s", watch->power_fault.text);
    if (!watch->unsaved_for)
        return true;
    sg_wake_at(wait, watch->seen_at + watch->unsaved_for);
    return sg_wait_for(wait, SG_UNSAVED_FENCE,
                       "the node is closed, and the controller needs a few seconds to save that");
}

/* One that has come and gone has left its end on the node, but so does a return to service. */
static bool has_had_job(struct sg_run *run, const struct sg_action *action,
                        const struct sg_node *node)
{
    const struct sg_progress *progress = &run->progress;
    uint64_t end = 0;

    if (node->allocated || node->completing)
        return true;
    return action->planned_at && node->last_busy > progress->before.last_busy &&
           sg_ask(run->guard, &progress->address, SG_ASK_LAST_JOB_END, NULL, &end, NULL) ==
               SG_ANSWER_DONE &&
           (int64_t)end > progress->before.last_busy &&
           (int64_t)end >= sg_wall_time_of(action->planned_at);
}

void sg_note_job_that_got_in(struct sg_run *run, const struct sg_node *node)
{
    struct sg_progress *progress = &run->progress;

    /* A plan that was recovered has no `last_busy` to compare with. */
    if (!progress->fence.may_exist || progress->is_forced || !progress->before.last_busy)
        return;
    SG_EACH (action, &progress->plan)
        if (sg_is_unfinished(action) && action->state != SG_PLANNED && !action->failures &&
            !action->has_met_job && sg_type_of(action->kind)->needs_idle_node)
            action->has_met_job = has_had_job(run, action, node);
}

/* The gate keeps further actions away from such a job, but cannot stop the one that runs. */
static void report_job_that_got_in(struct sg_run *run)
{
    struct sg_action *running = sg_find_running(&run->progress.plan);
    struct sg_report work;
    struct sg_node node;

    if (!running || (running->has_met_job && !run->fence.was_lost) ||
        !sg_ask_node(run->guard, &run->progress.address, &node, NULL) ||
        !has_had_job(run, running, &node))
        return;
    sg_look(run->guard, 0, &work, NULL);
    running->has_met_job = true;
    sg_progress_store(run->guard, &run->progress, NULL);
    sg_announce(run->guard, SG_EVENT_BLOCKED, running->name,
                sg_text(run->guard, "%s, and a job has started beside %s: %s",
                        run->fence.was_lost ? "the fence was lost"
                                            : "a MAINT or OVERLAP reservation passes the fence",
                        sg_subject(run->guard, running->kind, running->name),
                        work.verdict == SLURMGUARD_BUSY     ? work.reason
                        : node.allocated || node.completing ? "it holds the node"
                                                            : "it has ended"));
}

void sg_keep_fence(struct sg_run *run, struct sg_wait *wait)
{
    if (!run->progress.fence.may_exist)
        return;
    if (sg_now() >= run->fence.renew_at &&
        sg_renew_fence(run->guard, &run->progress, &run->fence, true, !sg_skips(run, SG_HOLD),
                       NULL) == SG_ANSWER_DONE &&
        (run->fence.was_lost || run->fence.may_be_passed))
        report_job_that_got_in(run);
    sg_wake_at(wait, run->fence.renew_at);
}
