#include "runner/plan.h"

#include "actions/restart/preflight.h"
#include "rollout/trials/admission.h"
#include "runner/checks.h"
#include "runner/fence.h"
#include "state/store.h"
#include "systemd/daemons.h"

/* One request must not hold up the others. If all wait, a fault is the news. */
static void note_own_wait(struct sg_run *run, const char *name, const struct sg_wait *own,
                          struct sg_wait *wait)
{
    struct sg_own_wait note = {name, sg_obstacles[own->obstacle].name,
                               sg_copy(run->guard, own->cause.text)};

    SG_ADD(run->guard, &run->own_waits, &note);
    if (!wait->obstacle ||
        (sg_obstacles[own->obstacle].is_fault && !sg_obstacles[wait->obstacle].is_fault))
        sg_wait_for(wait, own->obstacle, "%s", own->cause.text);
    if (own->pid)
        wait->pid = own->pid;
    sg_wake_at(wait, own->until);
}

/* One that is repeated meanwhile stays. */
bool sg_end_request(struct sg_run *run, const struct sg_request *request,
                    enum slurmguard_result result, const char *why, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    enum sg_action_kind kind = sg_kind_of(request->name);

    if (!sg_request_end(guard, request->name, request->last_at, false, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);

    const char *text = sg_text(guard, "the request for %s has ended: %s",
                               sg_subject(guard, kind, request->name), why);

    if (sg_type_of(kind)->clean_up)
        sg_type_of(kind)->clean_up(guard);
    sg_ending_save(guard, request->name, result, text);
    sg_announce(guard, SG_EVENT_ENDED, request->name, text);
    return true;
}

/* One that is met is ended when that is reported. A reboot that has not helped can be repeated. */
static bool is_in_plan(const struct sg_actions *plan, const struct sg_request *request)
{
    const struct sg_action *latest = sg_find_unfinished(plan, request->name);

    SG_EACH (action, plan)
        if (!sg_is_unfinished(action) && sg_equal(action->name, request->name) &&
            action->meets_until && action->meets_until >= request->last_at)
            return true;
    return latest && !(sg_has_ended(latest) && sg_kinds[latest->kind].completes);
}

/* Within one rank they keep their order. */
static void sort_by_rank(struct sg_requests *requests)
{
    for (size_t sorted = 1; sorted < requests->count; sorted++) {
        struct sg_request next = requests->at[sorted];
        unsigned rank = sg_kinds[sg_kind_of(next.name)].rank;
        size_t place = sorted;

        for (; place && sg_kinds[sg_kind_of(requests->at[place - 1].name)].rank > rank; place--)
            requests->at[place] = requests->at[place - 1];
        requests->at[place] = next;
    }
}

/* False if it has ended the request. */
static bool stands(struct sg_run *run, const struct sg_request *request, struct sg_wait *own)
{
    const struct sg_action_type *type = sg_type_of(sg_kind_of(request->name));
    const char *why = type->reason_to_end ? type->reason_to_end(run, request, own) : NULL;

    if (why)
        return !sg_end_request(run, request, SLURMGUARD_OK, why, own);
    if (type->prepare && !own->obstacle)
        type->prepare(run, request, own);
    return true;
}

bool sg_find_wanted(struct sg_run *run, const struct sg_names *among, struct sg_names *wanted,
                    struct sg_wait *wait)
{
    enum sg_obstacle ahead[SG_KIND_COUNT] = {0}; /* what an earlier request waits for */
    bool is_downloading = false;
    struct sg_requests all;

    *wanted = (struct sg_names){0};
    run->requests = (struct sg_requests){0};
    if (!sg_requests_list(run->guard, &all, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    sort_by_rank(&all);
    SG_EACH (request, &all) {
        enum sg_action_kind kind = sg_kind_of(request->name);
        struct sg_wait own = {0};

        if ((among && !sg_names_has(among, request->name)) ||
            is_in_plan(&run->progress.plan, request)) {
            ahead[kind] = SG_UNIT_BUSY;
            continue;
        }
        if (!stands(run, request, &own))
            continue;
        if (ahead[kind] && !sg_kinds[kind].completes)
            sg_wait_for(&own, ahead[kind], "a task that was filed earlier goes first");
        if (is_downloading && !own.obstacle &&
            sg_now() - request->first_at < sg_kinds[kind].awaits_download)
            sg_wait_for(&own, SG_DOWNLOAD, "the upgrade of packages goes first");
        if (!own.obstacle && !sg_trials_allow(run->guard, run->settings, &run->progress,
                                              request->name, SG_WHILE_WAITING, &own))
            ahead[kind] = own.obstacle;
        is_downloading |= own.obstacle == SG_DOWNLOAD;
        SG_ADD(run->guard, &run->requests, request);
        if (own.obstacle)
            note_own_wait(run, request->name, &own, wait);
        else
            sg_names_add(run->guard, wanted, request->name);
    }
    return wanted->count > 0;
}

void sg_put_off(struct sg_run *run, enum sg_action_kind kind, const struct sg_wait *why,
                sg_usec pause)
{
    run->put_off[kind].wait = *why;
    run->put_off[kind].wait.until = pause ? sg_now() + pause : 0;
}

/* Maintenance keeps its order, unless the one that goes first is put off for long. */
static struct sg_names drop_put_off(struct sg_run *run, enum sg_action_kind units_get,
                                    const struct sg_names *wanted, bool is_for_later,
                                    struct sg_wait *wait)
{
    const struct sg_wait *earlier = NULL;
    struct sg_names kept = {0};

    SG_EACH (name, wanted) {
        bool is_maintenance = sg_is_maintenance(sg_kind_of(*name));
        const struct sg_wait *own = is_maintenance && earlier ? earlier
                                    : is_maintenance ? &run->put_off[sg_kind_of(*name)].wait
                                                     : &run->put_off[units_get].wait;

        if (run->driver != SG_RUNNER || !own->obstacle ||
            (own->until ? sg_now() >= own->until : is_for_later)) {
            SG_ADD(run->guard, &kept, name);
            continue;
        }
        note_own_wait(run, *name, own, wait);
        earlier = own->until ? NULL : own;
    }
    return kept;
}

bool sg_start_draft(struct sg_run *run, const char *unit, struct sg_draft *draft,
                    struct sg_wait *wait)
{
    *draft = (struct sg_draft){.is_for_later = draft->is_for_later, .slurmd_unit = unit};
    sg_slurmd_clear(run->guard, &draft->slurmd);
    if (!*unit)
        return true;

    /* Whoever restarts a slurmd by hand may do so because it does not answer. */
    bool is_known = sg_slurmd_describe(run->guard, unit, &draft->slurmd, &wait->cause) &&
                    (run->order.is_intercepted ? sg_slurmd_locate : sg_slurmd_reach)(
                        run->guard, &draft->slurmd, &wait->cause);

    return sg_unless_forced(run, is_known || sg_blocked(wait, SG_PREFLIGHT), wait);
}

/*
 * Drafts the first maintenance alone, as it may change everything that preflight looks at. If there
 * is none, or it cannot begin, the units go.
 */
static bool draft_for_slurmd(struct sg_run *run, enum sg_action_kind kind, const char *slurmd,
                             struct sg_names wanted, struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_names units = {0};
    struct sg_wait refusal = {0};

    if (!sg_start_draft(run, slurmd, draft, wait))
        return false;
    /* Preflight has asked the controller already, which spares it a reservation that would fail. */
    if (!draft->is_for_later && sg_type_of(kind)->needs_idle_node &&
        !sg_unless_forced(run, sg_has_no_allocation(&draft->slurmd.node, wait), wait))
        return false;
    SG_EACH (name, &wanted) {
        if (!sg_is_maintenance(sg_kind_of(*name)))
            SG_ADD(run->guard, &units, name);
        else if (!refusal.obstacle &&
                 sg_type_of(sg_kind_of(*name))->plan(run, draft, *name, &refusal))
            return true;
        else
            note_own_wait(run, *name, &refusal, wait);
    }
    if (!sg_units_sort(run->guard, &units, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (name, &units) {
        struct sg_wait own = {0};

        if (!sg_type_of(kind)->plan(run, draft, *name, &own))
            note_own_wait(run, *name, &own, wait);
    }
    return draft->actions.count > 0;
}

/* Each slurmd is a node of its own, and a fence covers one. */
static bool draft_for_one_of(struct sg_run *run, enum sg_action_kind kind,
                             const struct sg_daemons *running, const struct sg_names *wanted,
                             struct sg_draft *draft, struct sg_wait *wait)
{
    SG_EACH (name, wanted) {
        struct sg_wait own = {0};

        if (!sg_find_daemon(running, *name))
            sg_wait_for(&own, SG_PREFLIGHT,
                        "%s would disturb several slurmd units, and one fence cannot cover them",
                        sg_subject(run->guard, sg_kind_of(*name), *name));
        else if (draft_for_slurmd(run, kind, *name, (struct sg_names){1, name}, draft, &own))
            return true;
        note_own_wait(run, *name, &own, wait);
    }
    return false;
}

bool sg_draft_plan(struct sg_run *run, enum sg_action_kind kind, const struct sg_names *names,
                   struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_daemons running;

    *wait = (struct sg_wait){0};

    struct sg_names wanted = drop_put_off(run, kind, names, draft->is_for_later, wait);

    if (!wanted.count)
        return false;
    if (!sg_folders_are_writable(run->guard, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    if (!run->order.is_intercepted &&
        !sg_unless_forced(run,
                          sg_preflight_verify(run->settings->verify, &wait->cause) ||
                              sg_blocked(wait, SG_PREFLIGHT),
                          wait))
        return false;
    if (!sg_running_slurmds(run->guard, &running, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    if (running.count > 1 ? !draft_for_one_of(run, kind, &running, &wanted, draft, wait)
                          : !draft_for_slurmd(run, kind, running.count ? running.at[0].unit : "",
                                              wanted, draft, wait))
        return false;
    *wait = (struct sg_wait){0};
    return true;
}

bool sg_adopt_plan(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    const struct sg_slurmd *slurmd = &draft->slurmd;
    bool is_closed = sg_find_unfinished(&progress->plan, NULL);
    /* Only a forced order gets here with a slurmd whose node is not known. */
    bool has_node = *slurmd->address.node;

    if (is_closed && has_node && !sg_equal(draft->slurmd_unit, progress->slurmd))
        return sg_wait_for(wait, SG_UNIT_BUSY,
                           "another restart has failed, and its fence does not cover %s",
                           draft->slurmd_unit);
    if (!is_closed && has_node && run->settings->fence && !sg_plan_fence(run, draft, wait))
        return false;
    if (is_closed)
        sg_extend_fence(run, draft);
    if (!is_closed) {
        progress->since = sg_wall_seconds();
        progress->slurmd = has_node ? draft->slurmd_unit : "";
        progress->planned_at = sg_now();
        progress->before = slurmd->node;
    }
    if (has_node) {
        progress->address = slurmd->address;
        progress->health_check_timeout = slurmd->site.health_check_timeout * SG_SEC;
    }
    if (sg_find_unfinished(&draft->actions, progress->slurmd)) {
        progress->before.slurmd_started = slurmd->node.slurmd_started;
        progress->planned_at = sg_now();
    }
    SG_EACH (action, &draft->actions) {
        const struct sg_action *known = sg_find_unfinished(&progress->plan, action->name);

        if (sg_is_unfinished(action) && (!known || sg_has_ended(known)))
            SG_ADD(run->guard, &progress->plan, action);
        run->put_off[action->kind].wait = (struct sg_wait){0};
    }
    run->order.is_planned = true;
    return true;
}

bool sg_extend_plan(struct sg_run *run, const struct sg_names *wanted, struct sg_wait *wait)
{
    struct sg_draft draft = {0};

    if (!sg_is_quiet(run, true, wait) ||
        !sg_draft_plan(run, run->order.kind, wanted, &draft, wait) ||
        !sg_adopt_plan(run, &draft, wait))
        return false;
    run->closed_at = 0;
    return true;
}
