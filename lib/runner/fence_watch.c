#include "runner/fence_watch.h"

#include "rollout/holds/holds.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"

#define RENEWAL_RETRY (10 * SG_SEC)
/* Someone may delete the fence of a node that has failed. */
#define LONGEST_UNSEEN (5 * SG_MINUTE)
/* During maintenance. Each look lists all reservations, so many of them make the pause longer. */
#define SHORTEST_UNSEEN (3 * SG_SEC)
#define UNSEEN_PER_RESERVATION (10 * SG_MSEC)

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

enum sg_answer sg_renew_fence(struct slurmguard *guard, const struct sg_progress *progress,
                              struct sg_fence_watch *watch, bool over_jobs, bool obeys_hold,
                              struct sg_error *error)
{
    const struct sg_fence *fence = &progress->fence;
    bool is_closing = progress->phase == SG_CLOSING;
    struct sg_fence_order order = {.seconds = fence->length / SG_SEC,
                                   .slots = fence->slots,
                                   .partitions = fence->slots ? fence->partitions : "",
                                   .is_for_maintenance = fence->is_for_maintenance,
                                   .over_jobs = over_jobs,
                                   .needs_slot = is_closing,
                                   .obeys_hold = is_closing && obeys_hold,
                                   .has_failed = progress->phase == SG_FAILED};
    struct sg_fence_report report = {0};
    sg_usec asked_at = sg_now();
    enum sg_answer answer = sg_raise_fence(guard, &progress->address, &order, &report, error);
    sg_usec age = (sg_usec)report.age * SG_SEC;

    if ((answer == SG_ANSWER_HELD || report.is_held) && obeys_hold &&
        !sg_hold_load(guard, &(struct sg_hold){0}))
        sg_look_for_hold(guard);
    if (answer != SG_ANSWER_DONE) {
        watch->renew_at = sg_now() + (fence->is_for_maintenance ? SHORTEST_UNSEEN : RENEWAL_RETRY);
        return answer;
    }
    /* One that is too young was made anew by a request whose answer we did not get. */
    watch->was_lost =
        !report.was_up || (watch->seen_at && watch->seen_at + age + 2 * SG_SEC < asked_at);
    watch->seen_at = sg_now();
    watch->unsaved_for = SG_SAVE_TIME - sg_min(age, SG_SAVE_TIME);
    watch->renew_at = asked_at + longest_unseen(progress, &report);
    sg_explain(&watch->power_fault, "%s", report.power_fault);
    return answer;
}

static bool lift(struct slurmguard *guard, const struct sg_progress *progress,
                 struct sg_error *error)
{
    const struct sg_address *stored = &progress->address;
    bool gap_too = progress->gap == SG_GAP_UNWANTED;
    struct sg_slurmd now;
    uint64_t count;

    if (sg_lift(guard, stored, gap_too, &count, error))
        return true;
    /* Slurm's files may have moved since the reservation was made. */
    if (!sg_slurmd_describe(guard, NULL, &now, NULL) ||
        (sg_equal(now.address.conf, stored->conf) &&
         sg_equal(now.address.library_path, stored->library_path)))
        return false;
    now.address.node = stored->node;
    return sg_lift(guard, &now.address, gap_too, &count, error);
}

bool sg_lift_fence(struct slurmguard *guard, const struct sg_progress *progress,
                   struct sg_fence_watch *watch, struct sg_error *error)
{
    if (!lift(guard, progress, error))
        return false;
    if (progress->fence.is_for_maintenance)
        watch->look_back_at = sg_now() + SG_SAVE_TIME;
    return true;
}
