#include "runner/fence.h"

#include "runner/feature.h"
#include "runner/health/health.h"
#include "runner/queue.h"
#include "slurm/controller.h"
#include "systemd/daemons.h"

/* A controller that restarts in between takes longer than this, and may have lost the fence. */
#define PROMPT SG_SEC
/* Beyond this, too little of the fence is left. */
#define TOO_SLOW (45 * SG_SEC)

void sg_await_next_second(int64_t slurmd_started)
{
    while (sg_wall_seconds() == slurmd_started)
        sg_sleep(20 * SG_MSEC);
}

/* A plan that was made while none ran has no fence. */
static bool has_no_slurmd(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_daemons running;

    if (!sg_running_slurmds(run->guard, &running, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    return running.count == 0 ||
           sg_wait_for(wait, SG_UNIT_BUSY, "%s runs, and the plan was made without it",
                       running.at[0].unit);
}

/* The controller first: once it has no job here, no epilog can start after the witnesses look. */
static bool look_again(struct sg_run *run, bool needs_idle_node, struct sg_node *node,
                       struct sg_wait *wait)
{
    const struct sg_progress *progress = &run->progress;
    struct sg_report work;

    if (*progress->slurmd) {
        if (!sg_ask_node(run->guard, &progress->address, node, &wait->cause))
            return sg_blocked(wait, SG_DOUBT);
        if (needs_idle_node && !sg_has_no_allocation(node, wait))
            return false;
        if ((progress->fence.is_for_maintenance ||
             sg_find_unfinished(&progress->plan, progress->slurmd)) &&
            !sg_skips(run, SG_PREFLIGHT) && !sg_start_would_undo_nothing(node, wait))
            return false;
    } else if (!has_no_slurmd(run, wait)) {
        return false;
    }
    sg_look(run->guard, needs_idle_node ? 0 : SG_LOOK_FOR_SCRIPTS, &work, NULL);
    return sg_shows_no_work(&work, wait) && (sg_skips(run, SG_UPGRADE) || sg_has_no_upgrade(wait));
}

bool sg_close_node(struct sg_run *run, bool needs_idle_node, struct sg_node *node,
                   struct sg_wait *wait)
{
    bool has_fence = run->progress.fence.may_exist;

    run->closed_at = 0;
    if (sg_is_forced(run))
        return !has_fence || sg_make_fence(run, true, false, wait) || sg_takes_risk(run, wait);
    if (!has_fence && !sg_skips(run, SG_HOLD))
        sg_refresh_features(run->guard);
    for (int round = 0; round < 2; round++) {
        bool is_first_try = round == 0 && run->progress.phase == SG_CLOSING;
        sg_usec began = sg_now();

        if ((has_fence && !sg_make_fence(run, !needs_idle_node, is_first_try, wait)) ||
            !look_again(run, needs_idle_node, node, wait))
            return false;
        if (!has_fence || sg_now() - began < (round == 0 ? PROMPT : TOO_SLOW)) {
            run->closed_at = sg_now();
            return true;
        }
    }
    return sg_wait_for(wait, SG_NO_FENCE,
                       "the controller answers too slowly for the fence to be relied on");
}

static bool is_closed_and_quiet(struct sg_run *run, const struct sg_action *action,
                                struct sg_wait *wait)
{
    const struct sg_action *running = sg_find_running(&run->progress.plan);

    if (sg_leaves_plan_to_runner(run))
        return sg_wait_for(wait, SG_CLEAR, "it is left to the runner");
    /* A forced restart may have been killed, and have left its plan behind running maintenance. */
    if (running)
        return sg_wait_for(wait, SG_MAINTENANCE, "%s has not ended",
                           sg_subject(run->guard, running->kind, running->name));
    /* The hold last, as closing shows one that is on the controller. */
    return ((run->closed_at && sg_now() - run->closed_at < PROMPT) ||
            sg_close_node(run, sg_type_of(action->kind)->needs_idle_node, &(struct sg_node){0},
                          wait)) &&
           (sg_names_has(&run->progress.owed, action->name) ||
            sg_features_allow(run->guard, run->typed.skips, wait)) &&
           (!sg_is_maintenance(action->kind) || sg_fence_is_saved(run, wait));
}

enum sg_readiness sg_pass_gate(struct sg_run *run, const struct sg_action *action,
                               struct sg_wait *wait)
{
    /* A forced restart may find maintenance in the plan, and does not force that. */
    if ((sg_is_forced(run) && !sg_is_maintenance(action->kind)) ||
        is_closed_and_quiet(run, action, wait))
        return SG_READY;
    return wait->obstacle == SG_UNSAVED_FENCE ? SG_NOT_YET : SG_PUT_OFF;
}
