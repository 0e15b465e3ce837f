#include "runner/plan.h"

#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/health/health.h"
#include "systemd/daemons.h"

void sg_put_off(struct sg_run *run, enum sg_action_kind kind, const struct sg_wait *why,
                sg_usec pause)
{
    run->typed.refusal = *why;
    run->put_off[kind].wait = *why;
    run->put_off[kind].wait.until = pause ? sg_now() + pause : 0;
}

/* Maintenance keeps its order, unless the one that goes first is put off for long. */
static struct sg_choice choose_ready(struct sg_run *run, const struct sg_choice *choice,
                                     bool is_for_later)
{
    const struct sg_wait *earlier = NULL;
    struct sg_choice ready = {0};

    SG_EACH (entry, choice) {
        enum sg_action_kind kind = (*entry)->kind;
        const struct sg_wait *put_off =
            earlier && sg_is_maintenance(kind) ? earlier : &run->put_off[kind].wait;

        if ((*entry)->wait.obstacle)
            continue;
        if (!put_off->obstacle || (put_off->until ? sg_now() >= put_off->until : is_for_later)) {
            SG_ADD(run->guard, &ready, entry);
            continue;
        }
        (*entry)->wait = *put_off;
        earlier = put_off->until ? NULL : put_off;
    }
    return ready;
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
                    (sg_skips(run, SG_PREFLIGHT) ? sg_slurmd_locate : sg_slurmd_reach)(
                        run->guard, &draft->slurmd, &wait->cause);

    return is_known || sg_blocked(wait, SG_PREFLIGHT) || sg_takes_risk(run, wait);
}

static bool draft_maintenance(struct sg_run *run, struct sg_entry *entry, struct sg_draft *draft)
{
    struct sg_draft with_it = *draft;

    if (!sg_type_of(entry->kind)->plan(run, &with_it, entry, &entry->wait))
        return false;
    SG_EACH_FEATURE (feature, review_closing)
        if (!(*feature)->review_closing(run, draft, entry, &entry->wait))
            return false;
    *draft = with_it;
    draft->maintenance = entry;
    return true;
}

/* In the order in which systemd would start them. */
static bool draft_units(struct sg_run *run, const struct sg_choice *ready, struct sg_draft *draft,
                        struct sg_wait *wait)
{
    struct sg_names units = {0};

    SG_EACH (entry, ready)
        if (!sg_is_maintenance((*entry)->kind))
            SG_ADD(run->guard, &units, &(*entry)->request.name);
    if (!sg_units_sort(run->guard, &units, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (unit, &units)
        SG_EACH (entry, ready)
            if (sg_equal((*entry)->request.name, *unit))
                sg_type_of((*entry)->kind)->plan(run, draft, *entry, &(*entry)->wait);
    return draft->actions.count > 0;
}

/*
 * Drafts the first maintenance alone, as it may change everything that preflight looks at. If there
 * is none, or it cannot begin, the units go. `wait` is for what stops them all.
 */
static bool draft_for_slurmd(struct sg_run *run, const char *slurmd, const struct sg_choice *ready,
                             struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_entry *first = ready->at[0];

    if (!sg_start_draft(run, slurmd, draft, wait))
        return false;
    /* Preflight has asked the controller already, which spares it a reservation that would fail. */
    if (!draft->is_for_later && sg_type_of(first->kind)->needs_idle_node &&
        !sg_has_no_allocation(&draft->slurmd.node, wait) && !sg_takes_risk(run, wait))
        return false;
    if (sg_is_maintenance(first->kind) && draft_maintenance(run, first, draft))
        return true;
    SG_EACH (entry, ready)
        if (sg_is_maintenance((*entry)->kind))
            (*entry)->wait = first->wait;
    return draft_units(run, ready, draft, wait);
}

/* Each slurmd is a node of its own, and a fence covers one. */
static bool draft_for_one_of(struct sg_run *run, const struct sg_daemons *running,
                             const struct sg_choice *ready, struct sg_draft *draft)
{
    SG_EACH (each, ready) {
        struct sg_entry *entry = *each;
        const char *name = entry->request.name;

        if (!sg_find_daemon(running, name))
            sg_wait_for(&entry->wait, SG_PREFLIGHT,
                        "%s would disturb several slurmd units, and one fence cannot cover them",
                        sg_subject(run->guard, entry->kind, name));
        else if (draft_for_slurmd(run, name, &(struct sg_choice){.count = 1, .at = each}, draft,
                                  &entry->wait))
            return true;
    }
    return false;
}

static bool draft_for_host(struct sg_run *run, const struct sg_choice *ready,
                           struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_daemons running;

    if (!sg_skips(run, SG_PREFLIGHT) && !sg_has_verify_program(run, wait) &&
        !sg_takes_risk(run, wait))
        return false;
    if (!sg_running_slurmds(run->guard, &running, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    if (running.count > 1)
        return draft_for_one_of(run, &running, ready, draft);
    return draft_for_slurmd(run, running.count ? running.at[0].unit : "", ready, draft, wait);
}

/* Always false. */
static bool refuse_the_rest(const struct sg_choice *choice, struct sg_wait *wait)
{
    SG_EACH (entry, choice)
        if (!(*entry)->wait.obstacle)
            (*entry)->wait = *wait;
    sg_sum_up(choice, wait);
    return false;
}

bool sg_draft_plan(struct sg_run *run, const struct sg_choice *choice, struct sg_draft *draft,
                   struct sg_wait *wait)
{
    struct sg_choice ready = choose_ready(run, choice, draft->is_for_later);

    *wait = (struct sg_wait){0};
    return (ready.count && draft_for_host(run, &ready, draft, wait)) ||
           refuse_the_rest(choice, wait);
}

/* Otherwise the plan would grow with each try. */
static void drop_earlier_tries(struct sg_run *run, const struct sg_draft *draft)
{
    struct sg_actions kept = {0};

    SG_EACH (action, &run->progress.plan)
        if (action->state != SG_NOT_MADE || !sg_find_unfinished(&draft->actions, action->name))
            SG_ADD(run->guard, &kept, action);
    run->progress.plan = kept;
}

/* Puts the draft into the plan, after whatever is unfinished there. */
static bool adopt(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    const struct sg_slurmd *slurmd = &draft->slurmd;
    bool is_closed = sg_find_unfinished(&progress->plan, NULL);
    /* Only a forced restart gets here with a slurmd whose node is not known. */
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
    drop_earlier_tries(run, draft);
    SG_EACH (action, &draft->actions) {
        const struct sg_action *known = sg_find_unfinished(&progress->plan, action->name);

        if (sg_is_unfinished(action) && (!known || sg_has_ended(known)))
            SG_ADD(run->guard, &progress->plan, action);
        run->put_off[action->kind].wait = (struct sg_wait){0};
    }
    run->typed.is_planned = true;
    run->typed.refusal = (struct sg_wait){0};
    run->closed_at = 0;
    return true;
}

bool sg_make_plan(struct sg_run *run, const struct sg_choice *choice, struct sg_wait *wait)
{
    struct sg_draft draft = {0};

    return sg_draft_plan(run, choice, &draft, wait) &&
           (adopt(run, &draft, wait) || refuse_the_rest(choice, wait));
}
