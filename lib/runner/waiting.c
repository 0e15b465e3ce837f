/* Waiting: until there is something to do, the node is quiet, and preflight passes. */
#include "rollout/gaps/overdue.h"
#include "runner/checks.h"
#include "runner/plan.h"
#include "runner/stagger.h"

/* Idle nodes that were upgraded together would all reserve at once. Busy ones end at random. */
static bool is_past_stagger(struct sg_run *run, struct sg_wait *wait)
{
    /* A node that has booted is closed already; see verbs/boot.c. */
    SG_EACH (request, &run->requests)
        if (request->last_at == SG_EARLIER_BOOT)
            return true;
    if (run->met_work || sg_delay_is_over(run, &run->stagger))
        return true;
    sg_wake_at(wait, run->stagger.until);
    return sg_wait_for(wait, SG_STAGGER, "a random delay spreads the restarts of idle nodes");
}

static bool plan(struct sg_run *run, enum sg_action_kind kind, const struct sg_names *wanted,
                 struct sg_wait *wait)
{
    struct sg_draft draft = {0};

    return sg_draft_plan(run, kind, wanted, &draft, wait) && sg_adopt_plan(run, &draft, wait);
}

static bool serve_order(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_order *order = &run->order;

    if (order->is_planned && order->state != SG_NOT_MADE)
        return false;
    if (order->is_planned) {
        order->is_planned = false;
        *wait = run->put_off[order->kind].wait;
        run->put_off[order->kind] = (struct sg_put_off){0};
        return !wait->obstacle && sg_wait_for(wait, SG_DOUBT, "systemd has not made it");
    }
    return sg_is_allowed(run, wait) &&
           sg_is_quiet(run, sg_type_of(order->kind)->needs_idle_node, wait) &&
           plan(run, order->kind, &(struct sg_names){1, &order->name}, wait);
}

/* Maintenance is always deferred. */
static void refuse_requests(struct sg_run *run, struct sg_wait *wait)
{
    const char *why = sg_text(run->guard, "when_busy = refuse, and %s", wait->cause.text);
    struct sg_requests kept = {0};

    SG_EACH (request, &run->requests) {
        if (sg_is_maintenance(sg_kind_of(request->name)))
            SG_ADD(run->guard, &kept, request);
        else if (!sg_end_request(run, request, SLURMGUARD_REFUSED, why, wait))
            return;
    }
    run->requests = kept;
    if (kept.count == 0)
        *wait = (struct sg_wait){0};
}

static bool serve_requests(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_names wanted;

    if (!sg_find_wanted(run, NULL, &wanted, wait) || !sg_is_allowed(run, wait)) {
        /* A whole fleet comes out of a hold, or into a window, in the same minute. */
        run->met_work = false;
        run->stagger = (struct sg_delay){0};
    } else if (sg_is_quiet(run, true, wait) && is_past_stagger(run, wait) &&
               plan(run, SG_RESTART, &wanted, wait)) {
        return true;
    }
    run->met_work |= sg_is_work(wait->obstacle);
    if (sg_is_work(wait->obstacle) && run->settings->refuse_when_busy)
        refuse_requests(run, wait);
    return sg_handle_overdue(run, &wanted, wait);
}

static bool clean_up(struct sg_run *run)
{
    struct sg_requests requests;

    if (!sg_is_not_held(run, &(struct sg_wait){0}) ||
        (sg_requests_list(run->guard, &requests, NULL) && requests.count == 0))
        sg_give_up_gap(run);
    return false;
}

enum sg_phase sg_waiting(struct sg_run *run, struct sg_wait *wait)
{
    const struct sg_progress *progress = &run->progress;

    if (progress->fence.may_exist && run->driver != SG_COMMAND)
        return SG_OPENING;

    bool has_plan = run->driver == SG_COMMAND  ? serve_order(run, wait)
                    : run->driver == SG_RUNNER ? serve_requests(run, wait)
                                               : clean_up(run);

    if (!has_plan && (progress->gap != SG_GAP_UNWANTED || run->driver == SG_COMMAND))
        return SG_WAITING;
    *wait = (struct sg_wait){0};
    return has_plan ? SG_CLOSING : SG_OPENING;
}
