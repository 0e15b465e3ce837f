#include "runner/queue.h"

#include "runner/checks.h"
#include "runner/needs.h"
#include "runner/plan.h"

static bool append_consequences(struct sg_run *run, struct sg_action *action, struct sg_wait *wait)
{
    /* The mistake may hide the line that asks for the reboot. */
    if (run->config.obstacle)
        return sg_wait_for(wait, SG_BAD_CONFIG, "the node cannot be verified: %s",
                           run->config.cause.text);
    if (!sg_request_what_is_needed(run->guard, &run->settings, &run->progress.owed, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    action->state = SG_UNVERIFIED;
    return true;
}

/* A reboot may cure a node that has failed. Under a hold it takes an administrator's request. */
static void append_cure(struct sg_run *run)
{
    struct sg_requests requests = {0};

    sg_requests_list(run->guard, &requests, NULL);

    const struct sg_request *reboot = sg_find_request(&requests, SG_REBOOT_NAME);

    if (reboot && (!reboot->if_stale || sg_is_allowed(run, &(struct sg_wait){0})))
        sg_names_add(run->guard, &run->progress.owed, reboot->name);
}

/* Tasks and upgrades that are due share the fence, but the node does not wait for them. */
static bool plan_new_work(struct sg_run *run)
{
    struct sg_names wanted, admitted = {0};
    struct sg_wait wait = {0};

    SG_EACH (action, &run->progress.plan)
        if (sg_is_unfinished(action) && (action->failures || sg_kinds[action->kind].completes))
            return false;
    if (!sg_is_allowed(run, &wait) || !sg_find_wanted(run, NULL, &wanted, &wait))
        return false;
    SG_EACH (name, &wanted)
        if (!run->progress.owed.count || !sg_kinds[sg_kind_of(*name)].completes)
            SG_ADD(run->guard, &admitted, name);
    return admitted.count && sg_extend_plan(run, &admitted, &wait);
}

/* Keeps, by rank, the requests that still stand and are not in the plan. False after a fault. */
static bool refresh(struct sg_run *run, struct sg_names *wanted, struct sg_wait *wait)
{
    struct sg_names *owed = &run->progress.owed;

    if (!owed->count)
        return true;
    if (!sg_find_wanted(run, owed, wanted, wait) && !run->requests.count && wait->obstacle)
        return false;
    *owed = (struct sg_names){0};
    SG_EACH (request, &run->requests)
        SG_ADD(run->guard, owed, &request->name);
    return true;
}

static bool plan_owed(struct sg_run *run, struct sg_names wanted, struct sg_wait *wait)
{
    struct sg_names *owed = &run->progress.owed;
    enum sg_action_kind kind = sg_kind_of(owed->at[0]);

    if (run->driver != SG_RUNNER)
        return sg_wait_for(wait, SG_MAINTENANCE, "%s goes first",
                           sg_subject(run->guard, kind, owed->at[0]));
    /* The restarts may fail without the reboot. */
    if (sg_is_maintenance(kind))
        wanted.count = sg_names_has(&wanted, owed->at[0]);
    if (wanted.count && sg_extend_plan(run, &wanted, wait))
        return true;
    if (wait->obstacle != SG_UNFINISHED)
        return false;
    /* That may last for days, so its request waits with the node open. */
    *owed = (struct sg_names){owed->count - 1, owed->at + 1};
    *wait = (struct sg_wait){0};
    return refresh(run, &wanted, wait) && owed->count && plan_owed(run, wanted, wait);
}

bool sg_advance_queue(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    bool may_go_on = progress->fence.is_for_maintenance;
    struct sg_names wanted = {0};

    SG_EACH (action, &progress->plan) {
        if (action->state == SG_ENDED && !append_consequences(run, action, wait))
            return false;
        if (sg_is_unfinished(action) && action->finding != SG_OVER)
            may_go_on &= action->state == SG_UNWELL && action->finding >= SG_WORTH_A_RETRY &&
                         !sg_is_maintenance(action->kind);
    }
    if (may_go_on && run->driver == SG_RUNNER) {
        if (progress->phase == SG_FAILED)
            append_cure(run);
        else if (plan_new_work(run))
            return true;
    }
    return refresh(run, &wanted, wait) && may_go_on && progress->owed.count &&
           plan_owed(run, wanted, wait);
}
