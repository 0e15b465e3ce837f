#include "runner/gap.h"

#include <stdlib.h>

#include "host/controller.h"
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

struct gap {
    uint64_t leases;
    int64_t start; /* 0 if there is nothing to plan around */
    bool was_costly;
};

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

    gap->start = 0;
    gap->was_costly = !jobs || jobs->count > FEW_JOBS;
    if (!jobs || jobs->count) {
        enum sg_answer answer =
            sg_ask_jobs_end(run->guard, &progress->address, jobs, &jobs_end, error);

        if (answer != SG_ANSWER_DONE)
            return answer;
    }

    int64_t opening = sg_window_next(&run->settings.window, jobs_end > now ? jobs_end : now);

    /* Work that the controller knows nothing of has no end, and must not keep the node closed. */
    if (jobs_end == 0 && opening == now)
        return SG_ANSWER_DONE;
    gap->start = opening;
    progress->gap = SG_GAP_WANTED;
    if (!sg_progress_store(run->guard, progress, error))
        return SG_ANSWER_FAILED;
    return sg_reserve_gap(run->guard, &progress->address, gap->start, gap->leases, error);
}

/* The cheapest questions first: most of a fleet gets no further than the lease. */
static enum sg_answer reserve(struct sg_run *run, bool is_allocated, struct gap *gap,
                              struct sg_error *error)
{
    const struct sg_address *address = &run->progress.address;
    struct sg_limit limit = run->settings.max_concurrent;

    if (!sg_resolve_limit(run, address, limit.number ? limit : (struct sg_limit){10, true},
                          &gap->leases, error))
        return SG_ANSWER_FAILED;

    enum sg_answer answer = run->progress.gap
                                ? SG_ANSWER_DONE
                                : sg_ask_gap_lease(run->guard, address, gap->leases, error);

    if (answer != SG_ANSWER_DONE)
        return answer;

    struct sg_jobs jobs = list_local_jobs(run->guard);

    answer = place_gap(run, &jobs, gap, error);
    /* A job with no step here, or one that has just begun. */
    if (answer == SG_ANSWER_BUSY || (answer == SG_ANSWER_DONE && !gap->start && is_allocated))
        answer = place_gap(run, NULL, gap, error);
    return answer;
}

static void note_gap(struct sg_run *run, const struct gap *gap)
{
    struct sg_overdue *overdue = &run->overdue;
    bool may_rest =
        gap->was_costly && gap->start - sg_wall_seconds() > (int64_t)(2 * COSTLY_REPLAN / SG_SEC);
    char date[SG_DATE_MAX];

    if (overdue->state != SG_GAP_RESERVED || overdue->gap_start / 60 != gap->start / 60)
        sg_announce(run->guard, SG_EVENT_RESERVED, run->progress.slurmd,
                    sg_text(run->guard, "the node is reserved from %s", sg_date(gap->start, date)));
    overdue->state = SG_GAP_RESERVED;
    overdue->gap_start = gap->start;
    overdue->tries = 0;
    overdue->next_at = sg_now() + (may_rest ? COSTLY_REPLAN : REPLAN);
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
    struct gap gap = {0};

    if (sg_obstacles[wait->obstacle].is_fault || !passes_preflight(run, wanted, &draft, &fault)) {
        meet_fault(run, &fault);
        return;
    }
    run->progress.slurmd = draft.slurmd_unit;
    run->progress.address = draft.slurmd.address;

    enum sg_answer answer = reserve(run, draft.slurmd.node.allocated, &gap, &overdue->cause);

    if (answer == SG_ANSWER_DONE && gap.start) {
        note_gap(run, &gap);
    } else if (answer == SG_ANSWER_ENDLESS) {
        give_up(run);
        sg_try_later(overdue, gap.was_costly ? 4 * SG_SEC : SG_SEC,
                     gap.was_costly ? COSTLY_REPLAN : REPLAN);
    } else if (answer == SG_ANSWER_TAKEN) {
        /* Most of a fleet may be waiting here, and each try lists every reservation. */
        overdue->state = SG_DECLINED;
        run->progress.gap = SG_NO_GAP;
        sg_try_later(overdue, 30 * SG_SEC, 10 * SG_MINUTE);
    } else {
        if (answer == SG_ANSWER_DONE)
            sg_explain(&overdue->cause, "the controller has no running job here to plan around");
        overdue->state = SG_GAP_UNCHANGED;
        sg_try_later(overdue, SG_SEC, REPLAN);
    }
}
