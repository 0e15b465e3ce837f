#include "runner/plan.h"

#include "runner/feature.h"
#include "runner/health/stale.h"
#include "systemd/guarded.h"

static bool append_if_stale(struct sg_run *run, const char *name, struct sg_error *error)
{
    struct sg_restart_need need = sg_find_restart_need(run->guard, name);

    if (need.state != SG_STALE)
        return need.state != SG_CANNOT_TELL || sg_fail(error, "%s", need.why);
    sg_names_add(run->guard, &run->progress.owed, need.unit.name);
    return sg_request_file(run->guard, need.unit.name, true, "maintenance, which left it stale",
                           error);
}

/* If one is requested. */
static void append_reboot(struct sg_run *run, bool automatic_too)
{
    const struct sg_request *reboot = sg_load_request(run->guard, SG_REBOOT_NAME);

    if (reboot && (automatic_too || !reboot->if_stale))
        sg_names_add(run->guard, &run->progress.owed, reboot->name);
}

static bool append_consequences(struct sg_run *run, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_error *why = &wait->cause;
    struct sg_guarded guarded;

    /* The mistake may hide the line that asks for the reboot. */
    if (run->settings->mistake)
        return sg_wait_for(wait, SG_BAD_CONFIG, "the node cannot be verified: %s",
                           run->settings->mistake);

    SG_EACH_FEATURE (feature, request_owed)
        if (!(*feature)->request_owed(run, why))
            return sg_blocked(wait, SG_DOUBT);
    append_reboot(run, true);
    if (!sg_guarded_units(guard, &run->settings->units, &guarded, why))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (name, &guarded.direct)
        if (!append_if_stale(run, *name, why))
            return sg_blocked(wait, SG_DOUBT);
    return true;
}

/* Tasks and upgrades that are due share the fence, but the node does not wait for them. */
static bool plan_new_work(struct sg_run *run)
{
    struct sg_choice choice = {0};

    /* A failed soak closes the node without a slot. */
    if (run->progress.has_failed && !run->progress.fence.slots)
        return false;
    SG_EACH (action, &run->progress.plan)
        if (sg_is_unfinished(action) && (action->failures || sg_kinds[action->kind].completes))
            return false;
    SG_EACH (entry, &run->queue)
        if (!run->progress.owed.count || !sg_kinds[entry->kind].completes)
            SG_ADD(run->guard, &choice, &entry);
    return sg_make_plan(run, &choice, &(struct sg_wait){0});
}

/*
 * A trial or an unfinished system can last for days, so the node opens meanwhile. It also opens if
 * preflight refuses a request from before the maintenance, which that has not made necessary.
 */
static bool waits_with_node_open(const struct sg_progress *progress, const struct sg_entry *entry)
{
    if (entry->wait.obstacle != SG_PREFLIGHT)
        return sg_outlasts_jobs(entry->wait.obstacle);
    return entry->request.if_stale && entry->request.first_at < progress->plan.at->planned_at &&
           sg_now() > progress->acted_at + SG_SETTLE_TIME + progress->health_check_timeout;
}

/* The restarts go together. They may fail without the reboot, so they do not overtake that. */
static struct sg_choice choose_owed(struct sg_run *run)
{
    struct sg_choice choice = {0};

    SG_EACH (entry, &run->queue)
        if (entry->is_owed && (choice.count == 0 || !sg_is_maintenance(choice.at[0]->kind)))
            SG_ADD(run->guard, &choice, &entry);
    return choice;
}

static bool plan_owed(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_names *owed = &run->progress.owed;

    for (struct sg_choice choice; (choice = choose_owed(run)).count;) {
        if (sg_make_plan(run, &choice, wait))
            return true;
        if (!waits_with_node_open(&run->progress, choice.at[0]))
            return false;
        choice.at[0]->is_owed = false;
        *owed = (struct sg_names){.count = owed->count - 1, .at = owed->at + 1};
        *wait = (struct sg_wait){0};
    }
    return false;
}

/* A reboot may cure the node. Under a hold that takes an administrator's request. */
static bool may_reboot_by_itself(struct sg_run *run)
{
    struct sg_entry reboot = {.kind = SG_REBOOT};

    sg_find_wait(run->guard, &reboot);
    return !(SG_ONLY(reboot.wait.obstacle) & SG_OWED_SKIPS);
}

bool sg_plan_what_follows(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    bool may_go_on = progress->fence.is_for_maintenance;
    bool takes_requests = run->driver == SG_RUNNER;

    SG_EACH (action, &progress->plan) {
        if (action->state == SG_ENDED && !append_consequences(run, wait))
            return false;
        if (action->state == SG_ENDED)
            action->state = SG_UNVERIFIED;
        if (sg_is_unfinished(action) && action->condition != SG_WELL)
            may_go_on &= action->state == SG_UNWELL && action->condition >= SG_WORTH_A_RETRY &&
                         !sg_is_maintenance(action->kind);
    }
    if (may_go_on && takes_requests && progress->phase == SG_FAILED)
        append_reboot(run, may_reboot_by_itself(run));
    if ((!may_go_on && !progress->owed.count) || !sg_review_queue(run, wait) || !may_go_on)
        return false;
    return (takes_requests && progress->phase != SG_FAILED && plan_new_work(run)) ||
           plan_owed(run, wait);
}
