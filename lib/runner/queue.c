#include "runner/queue.h"

#include "actions/reboot/need.h"
#include "actions/restart/stale.h"
#include "runner/checks.h"
#include "runner/plan.h"
#include "systemd/guarded.h"

static bool append_if_stale(struct sg_run *run, const char *name, struct sg_error *error)
{
    struct sg_staleness staleness = {0};
    struct sg_unit unit;

    if (!sg_unit_read(run->guard, name, &unit, error) ||
        (unit.state == SG_UNIT_RUNNING && !sg_stale_read(run->guard, &unit, &staleness, error)))
        return false;
    if (!staleness.fingerprint || sg_stays_stale(run->guard, &unit, &staleness))
        return true;
    sg_names_add(run->guard, &run->progress.owed, unit.name);
    return sg_request_file(run->guard, unit.name, true, "maintenance, which left it stale", error);
}

/* If one is requested. */
static bool append_reboot(struct sg_run *run, bool automatic_too, struct sg_error *error)
{
    struct sg_requests requests;

    if (!sg_requests_list(run->guard, &requests, error))
        return false;
    SG_EACH (request, &requests)
        if (sg_kinds[sg_kind_of(request->name)].boot == SG_BOOT_FULFILS_IT &&
            (automatic_too || !request->if_stale))
            sg_names_add(run->guard, &run->progress.owed, request->name);
    return true;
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

    /* Only the scan forgets an earlier need, as one may show again some minutes after each boot. */
    enum sg_reboot_need need = run->settings->maintenance.reboots
                                   ? sg_find_reboot_need(guard, run->settings, why)
                                   : SG_NO_REBOOT;

    if (need == SG_REBOOT_UNKNOWN ||
        (need == SG_REBOOT_NEEDED &&
         !sg_request_reboot_for(guard, sg_copy(guard, why->text), why)) ||
        !append_reboot(run, true, why) ||
        !sg_guarded_units(guard, &run->settings->units, &guarded, why))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (name, &guarded.direct)
        if (!append_if_stale(run, *name, why))
            return sg_blocked(wait, SG_DOUBT);
    return true;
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

/* These may last for days. A need that is older than the maintenance is not its consequence. */
static bool waits_with_node_open(struct sg_run *run, const char *name, enum sg_obstacle obstacle)
{
    const struct sg_request *request = sg_find_request(&run->requests, name);
    const struct sg_progress *progress = &run->progress;

    return obstacle == SG_UNFINISHED || sg_is_trial(obstacle) ||
           (obstacle == SG_PREFLIGHT && request && request->if_stale &&
            request->first_at < progress->plan.at->planned_at &&
            sg_now() > progress->acted_at + SG_SETTLE_TIME + progress->health_check_timeout);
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
    if (!waits_with_node_open(run, owed->at[0], wait->obstacle))
        return false;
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
        if (action->state == SG_ENDED && !append_consequences(run, wait))
            return false;
        if (action->state == SG_ENDED)
            action->state = SG_UNVERIFIED;
        if (sg_is_unfinished(action) && action->finding != SG_OVER)
            may_go_on &= action->state == SG_UNWELL && action->finding >= SG_WORTH_A_RETRY &&
                         !sg_is_maintenance(action->kind);
    }
    if (may_go_on && run->driver == SG_RUNNER) {
        /* A reboot may cure the node. Under a hold that takes an administrator's request. */
        if (progress->phase == SG_FAILED)
            append_reboot(run, sg_is_allowed(run, &(struct sg_wait){0}), NULL);
        else if (plan_new_work(run))
            return true;
    }
    return refresh(run, &wanted, wait) && may_go_on && progress->owed.count &&
           plan_owed(run, wanted, wait);
}
