/* Waiting: until a request may begin, and passes preflight. */
#include "runner/feature.h"
#include "runner/overdue.h"
#include "runner/plan.h"

/* Idle nodes that were upgraded together would all reserve at once. Busy ones end at random. */
static void stagger(struct sg_run *run)
{
    /* A node that has booted is closed already; see verbs/boot.c. */
    SG_EACH (entry, &run->queue)
        if (entry->request.is_from_earlier_boot || entry->skips & SG_ONLY(SG_STAGGER))
            return;
    SG_EACH (entry, &run->queue) {
        if (entry->wait.obstacle)
            continue;
        if (run->met_work || sg_delay_is_over(run, &run->stagger))
            return;
        sg_wait_for(&entry->wait, SG_STAGGER, "a random delay spreads the restarts of idle nodes");
        sg_wake_at(&entry->wait, run->stagger.until);
    }
}

/* A whole fleet comes out of a hold, into a window or past a trial in the same minute. */
static void note_wait_for_stagger(struct sg_run *run, const struct sg_entry *leading)
{
    if (!leading || leading->own.obstacle || SG_ONLY(leading->wait.obstacle) & SG_OWED_SKIPS) {
        run->met_work = false;
        run->stagger = (struct sg_delay){0};
    } else if (sg_is_work(leading->wait.obstacle)) {
        run->met_work = true;
    }
}

/* when_busy = refuse. Maintenance is always deferred. */
static void refuse_restarts(struct sg_run *run, struct sg_wait *wait)
{
    const char *why = sg_text(run->guard, "when_busy = refuse, and %s", wait->cause.text);
    struct sg_queue kept = {0};

    SG_EACH (entry, &run->queue) {
        if (sg_is_maintenance(entry->kind))
            SG_ADD(run->guard, &kept, entry);
        else if (!sg_end_request(run->guard, &entry->request, SLURMGUARD_REFUSED, why, wait))
            return;
    }
    run->queue = kept;
    if (kept.count == 0)
        *wait = (struct sg_wait){0};
}

static bool plan_requests(struct sg_run *run, struct sg_wait *wait)
{
    if (!sg_review_queue(run, wait))
        return false;

    struct sg_choice all = sg_choose_all(run, &run->queue);

    stagger(run);
    if (sg_make_plan(run, &all, wait))
        return true;
    note_wait_for_stagger(run, sg_find_leading(&all));
    return false;
}

/* What is done for requests that cannot begin. True if that is a plan. */
static bool make_way(struct sg_run *run, struct sg_wait *wait)
{
    if (sg_is_work(wait->obstacle) && run->settings->refuse_when_busy)
        refuse_restarts(run, wait);
    sg_review_overdue(run);
    SG_EACH_FEATURE (feature, while_waiting)
        if ((*feature)->while_waiting(run, wait))
            return true;
    sg_warn_of_overdue(run, wait);
    return false;
}

enum sg_phase sg_waiting(struct sg_run *run, struct sg_wait *wait)
{
    const struct sg_progress *progress = &run->progress;

    /* A command is there for its own request, and leaves the rest to the runner. */
    if (run->typed.name)
        return plan_requests(run, wait) ? SG_CLOSING : SG_WAITING;
    if (progress->fence.may_exist)
        return SG_OPENING;

    bool has_plan = plan_requests(run, wait) || make_way(run, wait);

    if (!has_plan && progress->gap != SG_GAP_UNWANTED)
        return SG_WAITING;
    *wait = (struct sg_wait){0};
    return has_plan ? SG_CLOSING : SG_OPENING;
}
