#include "runner/fence.h"

#include "host/controller.h"
#include "host/holds.h"
#include "host/leftovers.h"
#include "host/slurmd.h"
#include "report/announce.h"

/* For verifying, beyond what the actions take. A fence that must last longer is renewed. */
#define FENCE_MARGIN (3 * SG_MINUTE)
#define LONGEST_FENCE (7 * SG_DAY)
#define RENEWAL_RETRY (10 * SG_SEC)
/* Someone may delete the fence of a node that has failed. */
#define LONGEST_UNSEEN (5 * SG_MINUTE)
/* During maintenance. Each look lists all reservations, so many of them make the pause longer. */
#define SHORTEST_UNSEEN (3 * SG_SEC)
#define UNSEEN_PER_RESERVATION (10 * SG_MSEC)
/* slurmctld saves at most every 5 s, looks once a second, and gives times in whole seconds. */
#define SAVE_TIME (7 * SG_SEC)

bool sg_resolve_limit(struct sg_run *run, const struct sg_address *address, struct sg_limit limit,
                      uint64_t *nodes, struct sg_error *error)
{
    if (limit.is_percent && !run->cluster_size &&
        !sg_count_nodes(run->guard, address, &run->cluster_size, error))
        return false;
    *nodes = limit.is_percent ? sg_max(run->cluster_size * limit.number / 100, 1) : limit.number;
    return true;
}

bool sg_fence_would_hold(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    return sg_check_maintenance(run->guard, &draft->slurmd.address,
                                run->settings.maintenance.partitions,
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
    struct sg_limit limit = is_for_maintenance ? run->settings.maintenance.max_concurrent
                                               : run->settings.max_concurrent;
    uint64_t slots = 0;

    if (!sg_is_forced(run) && !run->order.is_intercepted &&
        !sg_resolve_limit(run, &draft->slurmd.address, limit, &slots, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    *fence = (struct sg_fence){.may_exist = true,
                               .is_for_maintenance = is_for_maintenance,
                               .length = length_for(draft),
                               .slots = slots,
                               .partitions = run->settings.maintenance.partitions};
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

/* A reconfigure makes power saving forget the node, so that is watched also after a failure. */
static sg_usec longest_unseen(const struct sg_progress *progress,
                              const struct sg_fence_report *report)
{
    if (!progress->fence.is_for_maintenance ||
        (progress->phase == SG_FAILED && !report->saves_power))
        return sg_min(progress->fence.length / 2, LONGEST_UNSEEN);
    return sg_max(SHORTEST_UNSEEN,
                  sg_min(report->reservations * UNSEEN_PER_RESERVATION, SG_MINUTE));
}

static enum sg_answer ask_for_fence(struct sg_run *run, bool over_jobs, struct sg_error *error)
{
    const struct sg_progress *progress = &run->progress;
    const struct sg_fence *fence = &progress->fence;
    struct sg_fence_watch *watch = &run->fence;
    bool is_closing = progress->phase == SG_CLOSING;
    struct sg_fence_order order = {.seconds = fence->length / SG_SEC,
                                   .slots = fence->slots,
                                   .partitions = fence->slots ? fence->partitions : "",
                                   .is_for_maintenance = fence->is_for_maintenance,
                                   .over_jobs = over_jobs,
                                   .needs_slot = is_closing,
                                   .obeys_hold = is_closing && run->driver == SG_RUNNER,
                                   .has_failed = progress->phase == SG_FAILED};
    struct sg_fence_report report = {0};
    sg_usec asked_at = sg_now();
    enum sg_answer answer = sg_raise_fence(run->guard, &progress->address, &order, &report, error);
    sg_usec age = (sg_usec)report.age * SG_SEC;

    if ((answer == SG_ANSWER_HELD || report.is_held) && run->driver == SG_RUNNER &&
        !sg_hold_load(run->guard, &(struct sg_hold){0}))
        sg_look_for_hold(run->guard);
    if (answer != SG_ANSWER_DONE) {
        watch->renew_at = sg_now() + (fence->is_for_maintenance ? SHORTEST_UNSEEN : RENEWAL_RETRY);
        return answer;
    }
    /* One that is too young was made anew by a request whose answer we did not get. */
    watch->was_lost =
        !report.was_up || (watch->seen_at && watch->seen_at + age + 2 * SG_SEC < asked_at);
    watch->seen_at = sg_now();
    watch->unsaved_for = SAVE_TIME - sg_min(age, SAVE_TIME);
    watch->renew_at = asked_at + longest_unseen(progress, &report);
    sg_explain(&watch->power_fault, "%s", report.power_fault);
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

bool sg_keep_fence(struct sg_run *run, struct sg_wait *wait)
{
    if (!run->progress.fence.may_exist)
        return false;

    bool has_looked =
        sg_now() >= run->fence.renew_at && ask_for_fence(run, true, NULL) == SG_ANSWER_DONE;

    sg_wake_at(wait, run->fence.renew_at);
    return has_looked && run->fence.was_lost;
}

static bool lift(struct sg_run *run, struct sg_error *error)
{
    const struct sg_address *stored = &run->progress.address;
    bool gap_too = run->progress.gap == SG_GAP_UNWANTED;
    struct sg_slurmd now;
    uint64_t count;

    if (sg_lift(run->guard, stored, gap_too, &count, error))
        return true;
    /* Slurm's files may have moved since the reservation was made. */
    if (!sg_slurmd_describe(run->guard, NULL, &now, NULL) ||
        (sg_equal(now.address.conf, stored->conf) &&
         sg_equal(now.address.library_path, stored->library_path)))
        return false;
    now.address.node = stored->node;
    return sg_lift(run->guard, &now.address, gap_too, &count, error);
}

bool sg_lift_reservations(struct sg_run *run, struct sg_error *error)
{
    if (!lift(run, error))
        return false;
    if (run->progress.fence.is_for_maintenance)
        run->fence.look_back_at = sg_now() + SAVE_TIME;
    return true;
}

bool sg_opening_is_saved(struct sg_run *run, struct sg_wait *wait)
{
    sg_usec *look_at = &run->fence.look_back_at;

    if (*look_at && sg_now() >= *look_at) {
        enum sg_leftovers found = sg_lift_leftovers(run->guard);

        if (found == SG_LEFTOVERS_LIFTED)
            sg_announce(run->guard, SG_EVENT_ENDED, "", SG_LEFTOVER_NEWS);
        *look_at = found == SG_NO_LEFTOVERS ? 0 : sg_now() + SAVE_TIME;
    }
    sg_wake_at(wait, *look_at);
    return !*look_at;
}
