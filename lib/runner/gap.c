#include "runner/gap.h"

#include <stdlib.h>

#include "host/controller.h"
#include "runner/fence.h"
#include "runner/plan.h"
#include "witness/witness.h"

#define REPLAN SG_MINUTE
/* Where that takes more requests than FEW_JOBS, or every job of the cluster. */
#define COSTLY_REPLAN (15 * SG_MINUTE)
#define FEW_JOBS 16
/* Preflight runs slurmd -G beside the jobs, so it is not repeated with each replanning. */
#define PREFLIGHT_LASTS SG_HOUR
/* Some four minutes. A gap that is lost to a passing fault may take a week to make again. */
#define TRIES_OVER_A_FAULT 10

/* For a restart, or for the shutdown and start around a reboot. */
#define SHORTEST_GAP (10 * SG_MINUTE)
#define LONGEST_GAP SG_DAY
/* No other node may take over a gap that is as near as this. */
#define NEAR (4 * SG_HOUR)
/* A node that gets no lease adds this share of the time until its gap to its pause. */
#define ASK_AGAIN_SHARE 50

struct gap {
    struct sg_gap_plan plan; /* its start is 0 if there is nothing to plan around */
    int64_t room;            /* seconds that the actions may need */
    int64_t latest;          /* start for which there is a lease */
    bool was_costly;
};

static sg_usec time_until(int64_t start)
{
    int64_t now = sg_wall_seconds();

    return start > now ? (sg_usec)(start - now) * SG_SEC : 0;
}

/* In seconds, but whole minutes. */
static int64_t room_for(const struct sg_run *run, const struct sg_names *wanted,
                        const struct sg_site *site)
{
    sg_usec room = SHORTEST_GAP;

    SG_EACH (name, wanted) {
        enum sg_action_kind kind = sg_kind_of(*name);

        if (kind == SG_REBOOT)
            room = sg_max(room, SHORTEST_GAP + site->resume_timeout * SG_SEC);
        else if (sg_is_maintenance(kind))
            room = sg_max(room, run->settings.maintenance.timeout);
    }
    return (int64_t)((sg_min(room, LONGEST_GAP) + SG_MINUTE - 1) / SG_MINUTE * 60);
}

/*
 * The nearest gaps go first. But a node that has waited for as long as it still must keeps its
 * lease, or a stream of updates on nodes with short jobs could keep it stale for good.
 */
static bool may_be_taken(const struct sg_run *run, int64_t start)
{
    sg_usec kept_within = NEAR;

    SG_EACH (request, &run->requests)
        if (sg_is_overdue(request, run->settings.overdue_after))
            kept_within =
                sg_max(kept_within, sg_now() - request->first_at - run->settings.overdue_after);
    return time_until(start) > kept_within;
}

/* The whole gap lies in the window. */
static void fit_into_window(const struct sg_run *run, int64_t jobs_end, int64_t now,
                            struct gap *gap)
{
    const struct sg_window *window = &run->settings.window;
    struct sg_gap_plan *plan = &gap->plan;
    /* While a job is slow to end, a gap that has begun stays until the window closes. */
    bool has_begun = run->progress.gap && run->overdue.gap.start <= now && jobs_end <= now;

    plan->start = sg_window_fit(window, jobs_end > now ? jobs_end : now, has_begun ? 1 : gap->room);
    if (has_begun && plan->start > now)
        plan->start = sg_window_fit(window, now, gap->room);
    plan->length = sg_window_room(window, plan->start, gap->room);
    if (plan->length > 60)
        plan->length -= plan->length % 60;
    plan->may_be_taken = may_be_taken(run, plan->start);
}

static struct sg_jobs list_local_jobs(struct slurmguard *guard)
{
    struct sg_jobs jobs = {0};
    struct sg_report verdict;
    struct sg_steps steps;

    sg_look(guard, 0, &verdict, &steps);
    for (size_t i = 0; i < steps.count; i++)
        if (i == 0 || steps.at[i].record.job_id != steps.at[i - 1].record.job_id)
            SG_ADD(guard, &jobs, &(uint64_t){steps.at[i].record.job_id});
    free(steps.at);
    return jobs;
}

/* After `jobs` or, if that is NULL, after all that the controller has on this node. */
static enum sg_answer place_gap(struct sg_run *run, const struct sg_jobs *jobs, struct gap *gap,
                                struct sg_error *error)
{
    struct sg_progress *progress = &run->progress;
    int64_t now = sg_wall_seconds(), jobs_end = 0;

    gap->plan.start = 0;
    gap->was_costly = !jobs || jobs->count > FEW_JOBS;
    if (!jobs || jobs->count) {
        enum sg_answer answer =
            sg_ask_jobs_end(run->guard, &progress->address, jobs, &jobs_end, error);

        if (answer != SG_ANSWER_DONE)
            return answer;
    }
    /* Work that the controller knows nothing of has no end, and must not keep the node closed. */
    if (jobs_end == 0 && sg_window_next(&run->settings.window, now) == now)
        return SG_ANSWER_DONE;
    fit_into_window(run, jobs_end, now, gap);
    if (gap->plan.start > gap->latest) {
        sg_explain(
            error,
            "other nodes hold all leases, and its gap would not begin much sooner than theirs");
        return SG_ANSWER_TAKEN;
    }
    progress->gap = SG_GAP_WANTED;
    if (!sg_progress_store(run->guard, progress, error))
        return SG_ANSWER_FAILED;
    return sg_reserve_gap(run->guard, &progress->address, &gap->plan, error);
}

/* The cheapest questions first: most of a fleet gets no further than the lease. */
static enum sg_answer reserve(struct sg_run *run, bool is_allocated, struct gap *gap,
                              struct sg_error *error)
{
    const struct sg_address *address = &run->progress.address;
    struct sg_limit limit = run->settings.max_concurrent;

    if (!sg_resolve_limit(run, address, limit.number ? limit : (struct sg_limit){10, true},
                          &gap->plan.leases, error))
        return SG_ANSWER_FAILED;

    enum sg_answer answer =
        run->progress.gap
            ? SG_ANSWER_DONE
            : sg_ask_gap_lease(run->guard, address, gap->plan.leases, &gap->latest, error);

    if (answer != SG_ANSWER_DONE)
        return answer;

    struct sg_jobs jobs = list_local_jobs(run->guard);

    answer = place_gap(run, &jobs, gap, error);
    /* A job with no step here, or one that has just begun. */
    if (answer == SG_ANSWER_BUSY || (answer == SG_ANSWER_DONE && !gap->plan.start && is_allocated))
        answer = place_gap(run, NULL, gap, error);
    return answer;
}

static void note_gap(struct sg_run *run, const struct gap *gap)
{
    struct sg_overdue *overdue = &run->overdue;
    int64_t start = gap->plan.start;
    bool may_rest = gap->was_costly && time_until(start) > 2 * COSTLY_REPLAN;
    char date[SG_DATE_MAX];

    if (overdue->state != SG_GAP_RESERVED || overdue->gap.start / 60 != start / 60)
        sg_announce(run->guard, SG_EVENT_RESERVED, run->progress.slurmd,
                    sg_text(run->guard, "the node is reserved from %s", sg_date(start, date)));
    overdue->state = SG_GAP_RESERVED;
    overdue->gap = gap->plan;
    overdue->tries = 0;
    overdue->replan_at = may_rest ? sg_now() + COSTLY_REPLAN : 0;
    overdue->next_at = sg_now() + (may_rest && !gap->plan.may_be_taken ? COSTLY_REPLAN : REPLAN);
}

/* Between costly replannings, one request shows whether another node has taken the gap over. */
static bool still_has_gap(struct sg_run *run)
{
    struct sg_overdue *overdue = &run->overdue;

    if (overdue->state != SG_GAP_RESERVED || sg_now() >= overdue->replan_at ||
        sg_reserve_gap(run->guard, &run->progress.address, &overdue->gap, NULL) != SG_ANSWER_DONE)
        return false;
    overdue->next_at = sg_now() + REPLAN;
    return true;
}

/* Most of a fleet may be waiting here, so a node asks less often the farther away its gap is. */
static void wait_for_lease(struct sg_run *run, const struct gap *gap)
{
    struct sg_overdue *overdue = &run->overdue;
    bool had_gap = overdue->state == SG_GAP_RESERVED;

    overdue->state = SG_DECLINED;
    run->progress.gap = SG_NO_GAP;
    if (had_gap)
        sg_announce(run->guard, SG_EVENT_WAITING, "",
                    sg_text(run->guard, "the node is no longer reserved: %s", overdue->cause.text));
    sg_try_later(overdue, 30 * SG_SEC, 10 * SG_MINUTE);
    overdue->next_at += sg_min(time_until(gap->plan.start) / ASK_AGAIN_SHARE, SG_HOUR);
}

static void give_up(struct sg_run *run)
{
    run->overdue.state = run->overdue.state == SG_GAP_RESERVED ? SG_GAP_ENDING : SG_DECLINED;
    if (run->progress.gap)
        run->progress.gap = SG_GAP_UNWANTED;
}

/* A gap in which no restart can be made only wastes the node. */
static void meet_fault(struct sg_run *run, const struct sg_wait *fault)
{
    if (!run->progress.gap || run->overdue.tries >= TRIES_OVER_A_FAULT) {
        run->overdue.cause = fault->cause;
        give_up(run);
    }
    sg_try_later(&run->overdue, SG_SEC, REPLAN);
}

static bool passes_preflight(struct sg_run *run, const struct sg_names *wanted,
                             struct sg_draft *draft, struct sg_wait *fault)
{
    struct sg_overdue *overdue = &run->overdue;

    if (run->progress.gap && overdue->preflight_at &&
        sg_now() < overdue->preflight_at + PREFLIGHT_LASTS)
        return sg_start_draft(run, run->progress.slurmd, draft, fault);

    if (!sg_draft_plan(run, SG_RESTART, wanted, draft, fault))
        return false;
    overdue->preflight_at = sg_now();
    return *draft->slurmd_unit || sg_wait_for(fault, SG_PREFLIGHT, "no slurmd is running");
}

void sg_plan_gap(struct sg_run *run, const struct sg_names *wanted, const struct sg_wait *wait)
{
    struct sg_overdue *overdue = &run->overdue;
    struct sg_wait fault = *wait;
    struct sg_draft draft = {.is_for_later = true};
    bool has_fault = sg_obstacles[wait->obstacle].is_fault;

    if (!has_fault && still_has_gap(run))
        return;
    if (has_fault || !passes_preflight(run, wanted, &draft, &fault)) {
        meet_fault(run, &fault);
        return;
    }
    run->progress.slurmd = draft.slurmd_unit;
    run->progress.address = draft.slurmd.address;

    struct gap gap = {.room = room_for(run, wanted, &draft.slurmd.site), .latest = INT64_MAX};
    enum sg_answer answer = reserve(run, draft.slurmd.node.allocated, &gap, &overdue->cause);

    if (answer == SG_ANSWER_DONE && gap.plan.start) {
        note_gap(run, &gap);
    } else if (answer == SG_ANSWER_ENDLESS) {
        give_up(run);
        sg_try_later(overdue, gap.was_costly ? 4 * SG_SEC : SG_SEC,
                     gap.was_costly ? COSTLY_REPLAN : REPLAN);
    } else if (answer == SG_ANSWER_TAKEN) {
        wait_for_lease(run, &gap);
    } else {
        if (answer == SG_ANSWER_DONE)
            sg_explain(&overdue->cause, "the controller has no running job here to plan around");
        overdue->state = SG_GAP_UNCHANGED;
        sg_try_later(overdue, SG_SEC, REPLAN);
    }
}
