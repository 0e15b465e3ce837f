/* Closing the node to new jobs, making sure that none got in first, and opening it again. */
#include "runner/run.h"

#include "host/controller.h"

/* A controller that restarts in between takes longer than this, and may have lost the fence. */
#define PROMPT SG_SEC
/* Beyond this, too little of the fence is left. */
#define TOO_SLOW (45 * SG_SEC)
#define RENEWAL_RETRY (10 * SG_SEC)

static bool has_node(const struct sg_run *run)
{
    return *run->progress.slurmd && *run->progress.address.node;
}

static enum sg_obstacle raise_fence(struct sg_run *run, bool over_jobs, uint64_t slots)
{
    struct sg_progress *progress = &run->progress;
    bool was_fenced = progress->fenced;

    progress->fenced = true;
    progress->renew_at = sg_now() + progress->fence_length / 2;
    if (!was_fenced)
        progress->slot_until = slots ? sg_wall_seconds() + SG_SLOT_SECONDS : 0;
    if (!sg_progress_save(run->guard, progress, &run->guard->message) && !was_fenced) {
        progress->fenced = false;
        return sg_blocked(run, SG_NO_STORAGE);
    }

    enum sg_answer answer = sg_raise_fence(run->guard, &progress->address, progress->fence_length,
                                           slots, over_jobs, &run->guard->message);

    if (answer == SG_ANSWER_DONE)
        return SG_CLEAR;
    progress->renew_at = sg_now() + RENEWAL_RETRY;
    if (answer == SG_ANSWER_FAILED) {
        sg_explain(&run->guard->message, "%s (fence = none does without one)",
                   run->guard->message.text);
        return sg_blocked(run, SG_NO_FENCE);
    }
    /* A plain no has left nothing to remove. */
    progress->fenced = was_fenced;
    return sg_blocked(run, answer == SG_ANSWER_TAKEN ? SG_NO_SLOT : SG_CONTROLLER_JOB);
}

enum sg_obstacle sg_await_controller(struct sg_run *run, const struct sg_node *node)
{
    if (!node->allocated && !node->completing)
        return SG_CLEAR;
    sg_explain(&run->guard->message, "the controller has a job %s on this node",
               node->allocated ? "allocated" : "completing");
    return sg_blocked(run, SG_CONTROLLER_JOB);
}

/* The controller first: once it has no job here, no epilog can start behind the witnesses' backs.
 */
static enum sg_obstacle look_again(struct sg_run *run, bool reload)
{
    struct sg_node node = {0};

    if (!reload && has_node(run) &&
        !sg_ask_node(run->guard, &run->progress.address, &node, &run->guard->message))
        return sg_blocked(run, SG_DOUBT);
    if (sg_await_controller(run, &node))
        return run->wait.obstacle;
    return sg_await_quiet(run, reload);
}

enum sg_obstacle sg_close_node(struct sg_run *run, bool reload, uint64_t slots)
{
    bool fencing = run->settings.fence && has_node(run);

    if (run->flags & SLURMGUARD_FORCE)
        return fencing ? raise_fence(run, true, slots) : SG_CLEAR;
    if (!fencing)
        return look_again(run, reload);
    for (int round = 0; round < 2; round++) {
        sg_usec began = sg_now();

        if (raise_fence(run, reload, slots) || look_again(run, reload))
            return run->wait.obstacle;
        if (sg_now() - began < (round == 0 ? PROMPT : TOO_SLOW))
            return SG_CLEAR;
    }
    sg_explain(&run->guard->message,
               "the controller answers too slowly for the fence to be relied on");
    return sg_blocked(run, SG_NO_FENCE);
}

/* Under the node's own name, so that a slot still runs out after its hour. */
void sg_keep_fence(struct sg_run *run)
{
    struct sg_wait wait = run->wait;

    if (!run->progress.fenced)
        return;
    if (sg_now() >= run->progress.renew_at && raise_fence(run, true, 0))
        sg_progress_save(run->guard, &run->progress, &run->guard->message);
    sg_wake_at(run, run->progress.renew_at);
    run->wait = wait;
}

/* A reboot or `cancel` must not let an update that breaks slurmd go on to the next node. */
static bool must_keep_slot(struct sg_run *run)
{
    const struct sg_progress *progress = &run->progress;

    return progress->fenced && progress->failures && sg_wall_seconds() < progress->slot_until &&
           !sg_greet_slurmd(run->guard, &progress->address, &(struct sg_greeting){0},
                            &run->guard->message);
}

/* Slurm's files may have moved since the reservation was made. */
static bool lift(struct sg_run *run, bool gap_too)
{
    const struct sg_address *saved = &run->progress.address;
    char failure[SG_TEXT_MAX];
    struct sg_readiness now;

    if (sg_lift(run->guard, saved, gap_too, &run->guard->message))
        return true;
    SG_COPY(failure, run->guard->message.text);
    if (!sg_slurmd_describe(run->guard, NULL, &now.slurmd, &now.site, &run->guard->message) ||
        (sg_equal(now.slurmd.address.conf, saved->conf) &&
         sg_equal(now.slurmd.address.library_path, saved->library_path)))
        return sg_fail(&run->guard->message, "%s", failure);
    SG_COPY(now.slurmd.address.node, saved->node);
    return sg_lift(run->guard, &now.slurmd.address, gap_too, &run->guard->message);
}

enum sg_obstacle sg_unfence(struct sg_run *run, bool gap_too)
{
    struct sg_progress *progress = &run->progress;

    if (must_keep_slot(run)) {
        sg_explain(&run->guard->message,
                   "the failed restart keeps its slot until slurmd answers, or for an hour");
        return sg_blocked(run, SG_FENCE_STAYS);
    }
    if ((progress->fenced || (gap_too && progress->gap)) && !lift(run, gap_too)) {
        sg_explain(&run->guard->message,
                   "a reservation may be left, and would expire by itself: %s",
                   run->guard->message.text);
        return sg_blocked(run, SG_FENCE_STAYS);
    }
    progress->fenced = false;
    progress->gap = progress->gap && !gap_too;
    /* Also when nothing changed, to be rid of a file that cannot be read. */
    return sg_progress_save(run->guard, progress, &run->guard->message)
               ? SG_CLEAR
               : sg_blocked(run, SG_NO_STORAGE);
}
