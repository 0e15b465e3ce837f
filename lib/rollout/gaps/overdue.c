#include "rollout/gaps/overdue.h"

#include "actions/restart/stale.h"
#include "rollout/gaps/gap.h"
#include "runner/checks.h"
#include "runner/plan.h"
#include "runner/stagger.h"
#include "systemd/daemons.h"

const char *sg_describe_overdue(const struct sg_run *run)
{
    const struct sg_overdue *overdue = &run->overdue;
    const char *what = overdue->action == SG_OVERDUE_RELOAD ? "reload" : "reservation";
    char date[SG_DATE_MAX];

    if (overdue->state == SG_UNTRIED)
        return "";
    if (overdue->state == SG_GAP_RESERVED)
        return sg_text(run->guard, "the node is reserved from %s",
                       sg_date(overdue->gap.start, date));
    return sg_text(run->guard, "no %s%s%s: %s", overdue->state == SG_GAP_UNCHANGED ? "new " : "",
                   what, overdue->state == SG_POSTPONED ? " yet" : "", overdue->cause.text);
}

static void warn(struct sg_run *run, const struct sg_request *request, const struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    const char *done = sg_describe_overdue(run), *cause = wait->cause.text;

    if (request->warned || !sg_request_mark_warned(guard, request->name))
        return;
    SG_EACH (own, &run->own_waits)
        if (sg_equal(own->name, request->name))
            cause = own->detail;

    const char *text = sg_text(guard, "%s is overdue: %s%s%s",
                               sg_subject(guard, sg_kind_of(request->name), request->name), cause,
                               *done ? "; " : "", done);

    sg_announce(guard, SG_EVENT_OVERDUE, request->name, text);
    sg_notify(guard, run->settings,
              &(struct sg_notice){.event = SG_EVENT_OVERDUE, .unit = request->name, .text = text});
}

static void warn_all(struct sg_run *run, struct sg_wait *wait)
{
    /* With overdue_after = 0 every request meets these, and nobody wants to hear of it. */
    bool is_passing = wait->obstacle == SG_UPGRADE || wait->obstacle == SG_STAGGER ||
                      wait->obstacle == SG_UNIT_BUSY || wait->obstacle == SG_DOWNLOAD ||
                      (run->overdue.state == SG_POSTPONED && sg_is_work(wait->obstacle));

    SG_EACH (request, &run->requests) {
        if (!sg_is_overdue(request, run->settings->overdue_after))
            sg_wake_at(wait, request->first_at + run->settings->overdue_after);
        else if (!is_passing || sg_now() - request->first_at > SG_HOUR)
            warn(run, request, wait);
    }
}

/* The first try waits at random, as an idle node does. */
static bool is_time_to_try(struct sg_run *run)
{
    struct sg_overdue *overdue = &run->overdue;

    if (sg_now() < overdue->next_at)
        return false;
    if (run->progress.gap)
        overdue->delay = (struct sg_delay){.until = sg_now()};
    if (sg_delay_is_over(run, &overdue->delay))
        return true;
    overdue->next_at = overdue->delay.until;
    if (overdue->state == SG_UNTRIED) {
        overdue->state = SG_POSTPONED;
        sg_explain(&overdue->cause, "a random delay spreads out the overdue nodes");
    }
    return false;
}

static void postpone_reload(struct sg_run *run, const struct sg_wait *wait)
{
    const struct sg_obstacle_kind *kind = &sg_obstacles[wait->obstacle];
    struct sg_overdue *overdue = &run->overdue;

    overdue->state = kind->is_fault ? SG_DECLINED : SG_POSTPONED;
    overdue->cause = wait->cause;
    if (wait->obstacle == SG_ACTION_FAILED)
        overdue->next_at = sg_now() + SG_HOUR;
    else if (wait->obstacle == SG_WORK)
        sg_try_later(overdue, 100 * SG_MSEC, 5 * SG_SEC);
    else
        sg_try_later(overdue, kind->first_retry, kind->last_retry);
    /* A fleet's upgrades also end together. */
    if (wait->obstacle == SG_UPGRADE)
        overdue->delay = (struct sg_delay){0};
}

/* A reload renews the code and nothing else, so it is of use only to a slurmd that is stale. */
static struct sg_names find_reloadable(struct sg_run *run, const struct sg_names *wanted)
{
    struct sg_names found = {0};
    struct sg_daemons running = {0};

    sg_running_slurmds(run->guard, &running, NULL);
    SG_EACH (request, &run->requests) {
        struct sg_staleness staleness;
        struct sg_unit unit;

        if (sg_is_overdue(request, run->settings->overdue_after) &&
            sg_names_has(wanted, request->name) && sg_find_daemon(&running, request->name) &&
            sg_unit_read(run->guard, request->name, &unit, NULL) &&
            sg_stale_read(run->guard, &unit, &staleness, NULL) && staleness.fingerprint &&
            !sg_stays_stale(run->guard, &unit, &staleness))
            sg_names_add(run->guard, &found, request->name);
    }
    return found;
}

static bool plan_reload(struct sg_run *run, const struct sg_names *wanted, struct sg_wait *wait)
{
    struct sg_names slurmds = find_reloadable(run, wanted);
    struct sg_wait refusal = {0};
    struct sg_draft draft = {0};

    if (slurmds.count == 0)
        return false;
    if (is_time_to_try(run)) {
        if (sg_is_quiet(run, false, &refusal) &&
            sg_draft_plan(run, SG_RELOAD, &slurmds, &draft, &refusal) &&
            sg_adopt_plan(run, &draft, &refusal)) {
            run->overdue.state = SG_UNTRIED;
            return true;
        }
        postpone_reload(run, &refusal);
    }
    sg_wake_at(wait, run->overdue.next_at);
    return false;
}

static void keep_gap(struct sg_run *run, struct sg_names wanted, struct sg_wait *wait)
{
    bool has_deadline = sg_has_deadline(run->settings);
    bool needs_gap = sg_is_work(wait->obstacle) || wait->obstacle == SG_WINDOW ||
                     (has_deadline && (wait->obstacle == SG_NO_SLOT || wait->obstacle == SG_TRIAL));

    SG_EACH (own, &run->own_waits)
        if (has_deadline && sg_obstacle_named(own->obstacle) == SG_TRIAL)
            sg_names_add(run->guard, &wanted, own->name);
    if (run->overdue.state == SG_GAP_ENDING && !run->progress.gap) {
        run->overdue.state = SG_DECLINED;
        sg_announce(run->guard, SG_EVENT_BLOCKED, "", sg_describe_overdue(run));
    }
    if (sg_obstacles[wait->obstacle].is_fault ? !run->progress.gap
                                              : !wanted.count || !(needs_gap || run->progress.gap))
        return;
    if (wait->obstacle == SG_TRIAL && run->last_obstacle != SG_TRIAL)
        run->overdue.next_at = 0;
    if (is_time_to_try(run))
        sg_plan_gap(run, &wanted, wait);
    sg_wake_at(wait, run->overdue.next_at);
}

bool sg_handle_overdue(struct sg_run *run, const struct sg_names *wanted, struct sg_wait *wait)
{
    enum sg_overdue_action action = run->settings->overdue_action;
    struct sg_own_waits own_waits = run->own_waits;
    bool may_act = false;

    SG_EACH (request, &run->requests)
        may_act |=
            sg_has_deadline(run->settings) || sg_is_overdue(request, run->settings->overdue_after);
    may_act &= wait->obstacle != SG_HOLD && wait->obstacle != SG_BAD_CONFIG &&
               !(action == SG_OVERDUE_RELOAD && wait->obstacle == SG_WINDOW);
    may_act &= wanted->count || !sg_is_trial(wait->obstacle) ||
               (wait->obstacle == SG_TRIAL && sg_has_deadline(run->settings) &&
                sg_is_not_held(run, &(struct sg_wait){0}));
    if (!may_act || action != SG_OVERDUE_RESERVE)
        sg_give_up_gap(run);
    /* `hold` and `cancel` lift a gap without the runner, and the settings may have changed. */
    if (!may_act || action != run->overdue.action ||
        (run->overdue.state == SG_GAP_RESERVED && !run->progress.gap))
        run->overdue = (struct sg_overdue){.action = action};

    if (may_act && action == SG_OVERDUE_RESERVE)
        keep_gap(run, *wanted, wait);
    else if (may_act && action == SG_OVERDUE_RELOAD && sg_is_work(wait->obstacle) &&
             plan_reload(run, wanted, wait))
        return true;
    /* What their preflight met is not what the requests wait for. */
    run->own_waits = own_waits;
    warn_all(run, wait);
    return false;
}
