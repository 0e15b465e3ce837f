/* overdue_action = reserve: a gap in the schedule, from when the running jobs must have ended. */
#include "runner/overdue.h"

#include <stdlib.h>

#include "host/controller.h"
#include "report/announce.h"
#include "witness/witness.h"

#define REPLAN SG_MINUTE
/* Where that takes more requests than FEW_JOBS, or every job of the cluster. */
#define COSTLY_REPLAN (15 * SG_MINUTE)
#define FEW_JOBS 16
/* Some four minutes. A gap that is lost to a passing fault may take a week to make again. */
#define TRIES_OVER_A_FAULT 10

void sg_drop_gap(struct sg_run *run)
{
    if (run->progress.gap && sg_unfence(run, true))
        sg_wake_at(run, sg_now() + 10 * SG_SEC);
}

static bool count_leases(struct sg_run *run, uint64_t *leases)
{
    *leases = run->settings.max_concurrent;
    if (*leases)
        return true;
    if (!run->overdue.cluster_size &&
        !sg_count_nodes(run->guard, &run->progress.address, &run->overdue.cluster_size,
                        &run->guard->message))
        return false;
    *leases = run->overdue.cluster_size < 10 ? 1 : run->overdue.cluster_size / 10;
    return true;
}

static void list_local_jobs(struct slurmguard *guard, struct sg_jobs *jobs)
{
    struct sg_report verdict;
    struct sg_steps steps;

    sg_look(guard, 0, &verdict, &steps);
    for (size_t i = 0; i < steps.count && jobs->count < SG_JOBS_MAX; i++)
        if (i == 0 || steps.at[i].record.job_id != steps.at[i - 1].record.job_id)
            jobs->ids[jobs->count++] = steps.at[i].record.job_id;
    free(steps.at);
}

struct gap {
    uint64_t leases;
    int64_t start; /* 0 if there is nothing to plan around */
    bool was_costly;
};

/* After `jobs` or, if that is NULL, after all that the controller has on this node. */
static enum sg_answer place_gap(struct sg_run *run, const struct sg_jobs *jobs, struct gap *gap)
{
    struct sg_progress *progress = &run->progress;
    int64_t now = sg_wall_seconds(), jobs_end = 0;

    gap->start = 0;
    gap->was_costly = !jobs || jobs->count > FEW_JOBS;
    if (!jobs || jobs->count) {
        enum sg_answer answer =
            sg_ask_jobs_end(run->guard, &progress->address, jobs, &jobs_end, &run->guard->message);

        if (answer != SG_ANSWER_DONE)
            return answer;
    }

    int64_t opening = sg_window_next(&run->settings.window, jobs_end > now ? jobs_end : now);

    /* Work that the controller knows nothing of has no end, and must not keep the node closed. */
    if (jobs_end == 0 && opening == now)
        return SG_ANSWER_DONE;
    gap->start = opening;
    progress->gap = true;
    if (!sg_progress_save(run->guard, progress, &run->guard->message))
        return SG_ANSWER_FAILED;
    return sg_reserve_gap(run->guard, &progress->address, gap->start, gap->leases,
                          &run->guard->message);
}

/* The cheapest questions first: most of a fleet gets no further than the lease. */
static enum sg_answer plan_gap(struct sg_run *run, bool is_allocated, struct gap *gap)
{
    struct sg_jobs jobs = {0};

    if (!count_leases(run, &gap->leases))
        return SG_ANSWER_FAILED;

    enum sg_answer answer = run->progress.gap ? SG_ANSWER_DONE
                                              : sg_ask_gap_lease(run->guard, &run->progress.address,
                                                                 gap->leases, &run->guard->message);

    if (answer != SG_ANSWER_DONE)
        return answer;
    list_local_jobs(run->guard, &jobs);
    answer = place_gap(run, &jobs, gap);

    /* A job with no step here, or one that has just begun. */
    if (answer == SG_ANSWER_BUSY || (answer == SG_ANSWER_DONE && !gap->start && is_allocated))
        answer = place_gap(run, NULL, gap);
    return answer;
}

static void note_gap(struct sg_run *run, const struct gap *gap)
{
    char note[SG_TEXT_MAX], date[SG_DATE_MAX];
    int64_t seconds_left = gap->start - sg_wall_seconds();
    bool may_rest = gap->was_costly && seconds_left > (int64_t)(2 * COSTLY_REPLAN / SG_SEC);

    SG_FORMAT(note, RESERVED "%s", sg_date(gap->start, date));
    if (!sg_equal(note, run->overdue.note))
        sg_announce(run->guard, SG_EVENT_RESERVED, run->progress.slurmd, note);
    SG_COPY(run->overdue.note, note);
    run->overdue.tries = 0;
    run->overdue.next_at = sg_now() + (may_rest ? COSTLY_REPLAN : REPLAN);
}

static void give_up_gap(struct sg_run *run, const char *why)
{
    bool was_announced = sg_starts_with(run->overdue.note, RESERVED);

    decline(run, NO_GAP, why);
    sg_drop_gap(run);
    if (was_announced && !run->progress.gap)
        sg_announce(run->guard, SG_EVENT_BLOCKED, run->progress.slurmd, run->overdue.note);
    try_later(run, SG_SEC, REPLAN);
}

/* A gap in which no restart can be made only wastes the node. */
static void meet_fault(struct sg_run *run)
{
    if (run->progress.gap && run->overdue.tries < TRIES_OVER_A_FAULT)
        try_later(run, SG_SEC, REPLAN);
    else
        give_up_gap(run, run->wait.detail);
}

static void reserve(struct sg_run *run, const struct sg_plan *plan)
{
    struct sg_readiness ready;
    struct gap gap = {0};

    if (sg_preflight(run, plan, &ready)) {
        meet_fault(run);
        return;
    }
    SG_COPY(run->progress.slurmd, plan->slurmd);
    run->progress.address = ready.slurmd.address;

    enum sg_answer answer = plan_gap(run, ready.node.allocated, &gap);

    if (answer == SG_ANSWER_DONE && gap.start) {
        note_gap(run, &gap);
    } else if (answer == SG_ANSWER_DONE) {
        decline(run, NO_NEW_GAP, "the controller has no running job here to plan around");
        try_later(run, SG_SEC, REPLAN);
    } else if (answer == SG_ANSWER_ENDLESS) {
        give_up_gap(run, run->guard->message.text);
        if (gap.was_costly)
            try_later(run, 4 * SG_SEC, COSTLY_REPLAN);
    } else if (answer == SG_ANSWER_TAKEN) {
        /* Most of a fleet may be waiting here, and each try lists every reservation. */
        decline(run, NO_GAP, run->guard->message.text);
        run->progress.gap = false;
        sg_progress_save(run->guard, &run->progress, &run->guard->message);
        try_later(run, 30 * SG_SEC, 10 * SG_MINUTE);
    } else {
        decline(run, NO_NEW_GAP, run->guard->message.text);
        try_later(run, SG_SEC, REPLAN);
    }
}

void sg_tend_gap(struct sg_run *run, const struct sg_plan *plan)
{
    enum sg_obstacle obstacle = run->wait.obstacle;
    bool is_fault = sg_obstacles[obstacle].is_fault;
    bool needs_gap = sg_is_work(obstacle) || obstacle == SG_WINDOW;

    if (is_fault ? !run->progress.gap
                 : !plan || !*plan->slurmd || !(needs_gap || run->progress.gap))
        return;
    if (is_time_to_try(run, NO_GAP YET)) {
        if (is_fault)
            meet_fault(run);
        else
            reserve(run, plan);
    }
    sg_wake_at(run, run->overdue.next_at);
}
