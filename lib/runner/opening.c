/* Opening: lift the fence, and the gap if it is no longer wanted. */
#include "runner/run.h"
#include "slurm/controller.h"

/* A reboot or `cancel` must not let an update that breaks slurmd go on to the next node. */
static bool must_keep_slot(struct sg_run *run)
{
    struct sg_progress *progress = &run->progress;
    struct sg_fence *fence = &progress->fence;

    if (!fence->may_exist || !fence->slots || !progress->has_failed)
        return false;
    /* It is not renewed from here on. */
    if (!fence->slot_until)
        fence->slot_until = sg_wall_seconds() + SG_SLOT_SECONDS;
    return sg_wall_seconds() < fence->slot_until &&
           sg_ask(run->guard, &progress->address, SG_PING_SLURMD, &progress->address,
                  &(struct sg_slurmd_reply){0}, NULL) != SG_ANSWER_DONE;
}

static bool open_node(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    struct sg_error cause;

    if (must_keep_slot(run))
        return sg_wait_for(
            wait, SG_FENCE_STAYS,
            "the failed %s keeps its slot until slurmd answers, or for up to an hour",
            progress->fence.is_for_maintenance ? "maintenance" : "restart");
    if ((progress->fence.may_exist || progress->gap == SG_GAP_UNWANTED) &&
        !sg_lift_fence(run->guard, progress, &run->fence, &cause))
        return sg_wait_for(wait, SG_FENCE_STAYS,
                           "a reservation may be left, and would expire by itself: %s", cause.text);
    progress->fence = (struct sg_fence){0};
    progress->has_failed = false;
    if (progress->gap == SG_GAP_UNWANTED)
        progress->gap = SG_NO_GAP;
    return true;
}

enum sg_phase sg_opening(struct sg_run *run, struct sg_wait *wait)
{
    /* Closing was refused, or did not get to its end. */
    SG_EACH (action, &run->progress.plan)
        if (sg_is_unfinished(action))
            action->state = SG_NOT_MADE;
    if (open_node(run, wait))
        return SG_WAITING;
    if (!sg_is_forced(run) || run->typed.is_planned)
        return SG_OPENING;
    /* A forced restart takes the fence over. */
    *wait = (struct sg_wait){0};
    return SG_WAITING;
}
