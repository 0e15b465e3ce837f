/* overdue_action = reserve: a gap in the schedule, when the running jobs or the deadline end. */
#include "runner/feature.h"

#include <stdlib.h>

#include "rollout/gaps/reservation.h"
#include "runner/fence.h"
#include "runner/overdue.h"
#include "runner/plan.h"
#include "slurm/controller.h"
#include "state/store.h"

#define REPLAN SG_MINUTE
/* With a deadline every node may have a gap. */
#define REPLAN_WITHOUT_LEASE (4 * SG_MINUTE)
/* Where that takes more requests than SG_FEW_JOBS, or every job of the cluster. */
#define COSTLY_REPLAN (15 * SG_MINUTE)
/* Preflight runs slurmd -G beside the jobs, so it is not repeated with each replanning. */
#define PREFLIGHT_LASTS SG_HOUR
/* Some four minutes. A gap that is lost to a passing fault may take a week to make again. */
#define TRIES_OVER_A_FAULT 10

/* For a restart, or for the shutdown and start around a reboot. */
#define SHORTEST_GAP (10 * SG_MINUTE)
#define LONGEST_GAP SG_DAY
/* Seconds. A gap that has begun moves to the next opening so long before the window closes. */
#define LAST_MINUTES 180

/* Times are by the wall clock. */
struct gap {
    struct sg_gap_plan plan; /* its start is 0 if there is nothing to plan around */
    int64_t room;            /* seconds that the actions may need */
    uint64_t leases;
    int64_t overdue_at, deadline; /* of the oldest request; the latter is 0 if none is set */
    int64_t trial_ends;           /* if the node waits for nothing but a trial */
    bool was_costly;
};

/* What the wanted requests need of a gap. */
static struct gap describe_gap(const struct sg_run *run, const struct sg_queue *wanted,
                               const struct sg_site *site)
{
    const struct sg_settings *settings = run->settings;
    sg_usec room = SHORTEST_GAP, age = 0;
    bool has_restart = false;

    SG_EACH (entry, wanted) {
        enum sg_action_kind kind = entry->kind;

        if (sg_kinds[kind].boot == SG_BOOT_FULFILS_IT)
            room = sg_max(room, SHORTEST_GAP + site->resume_timeout * SG_SEC);
        else if (sg_is_maintenance(kind))
            room = sg_max(room, settings->maintenance.timeout);
        has_restart |= !sg_is_maintenance(kind);
        age = sg_max(age, sg_now() - entry->request.first_at);
    }

    sg_usec filed = sg_wall_clock() - age;
    struct gap gap = {.room =
                          (int64_t)((sg_min(room, LONGEST_GAP) + SG_MINUTE - 1) / SG_MINUTE * 60),
                      .overdue_at = (int64_t)((filed + settings->overdue_after) / SG_SEC)};

    /* A restart can go ahead while maintenance gets no slot. */
    gap.plan.is_for_maintenance = !has_restart;
    if (sg_has_deadline(settings))
        gap.deadline = sg_window_last_fit(
            &settings->window, (int64_t)((filed + settings->deadline) / SG_SEC), gap.room);
    return gap;
}

/* Reserves from `from` on, and until there is room after `until`. All of it lies in the window. */
static enum sg_answer reserve_from(struct sg_run *run, int64_t from, int64_t until, struct gap *gap,
                                   struct sg_error *error)
{
    const struct sg_window *window = &run->settings->window;
    struct sg_gap_plan *plan = &gap->plan;
    int64_t now = sg_wall_seconds();
    bool stays = run->progress.gap && run->overdue.gap.start <= now && from <= now &&
                 sg_window_room(window, now, LAST_MINUTES) == LAST_MINUTES;

    plan->start = stays ? now : sg_window_fit(window, from > now ? from : now, gap->room);
    until = until > plan->start ? until - plan->start : 0;
    plan->length = sg_window_room(
        window, plan->start, gap->room + (int64_t)sg_min((uint64_t)until, LONGEST_GAP / SG_SEC));
    if (plan->length > 60)
        plan->length -= plan->length % 60;
    run->progress.gap = SG_GAP_WANTED;
    if (!sg_progress_store(run->guard, &run->progress, error))
        return SG_ANSWER_FAILED;
    return sg_reserve_gap(run, plan, error);
}

/* The node always has a gap: at the end of its jobs if it can, and at the deadline otherwise. */
static enum sg_answer meet_deadline(struct sg_run *run, const struct sg_running *jobs,
                                    struct gap *gap, struct sg_error *error)
{
    struct sg_overdue *overdue = &run->overdue;
    int64_t now = sg_wall_seconds(), from = gap->deadline;

    if (jobs->end)
        overdue->has_multi_node_job = jobs->is_one_multi_node_job;
    if (gap->trial_ends - gap->room > (jobs->end > now ? jobs->end : now)) {
        overdue->has_multi_node_job = false;
        from = gap->trial_ends > from ? gap->trial_ends : from;
    } else if (overdue->has_multi_node_job) {
        from = now; /* It may end early, and the next one would take the node at once. */
    } else if (!jobs->end && overdue->state == SG_GAP_RESERVED && overdue->gap.start < from) {
        from = overdue->gap.start;
    } else if (jobs->end && jobs->end < from && now >= gap->overdue_at) {
        /* Far gaps would keep the leases for weeks, and all others would meet at the deadline. */
        gap->plan.leases = jobs->end < (gap->overdue_at + gap->deadline) / 2 ? gap->leases : 0;
        gap->plan.over_jobs = false;

        enum sg_answer answer = reserve_from(run, jobs->end, 0, gap, error);

        if (answer != SG_ANSWER_TAKEN)
            return answer;
    }
    gap->plan.leases = 0;
    gap->plan.over_jobs = true;
    return reserve_from(run, from, jobs->end, gap, error);
}

/* After `jobs` or, if that is NULL, after all that the controller has on this node. */
static enum sg_answer place_gap(struct sg_run *run, const struct sg_jobs *jobs, struct gap *gap,
                                struct sg_error *error)
{
    struct sg_running running = {0};
    int64_t now = sg_wall_seconds();
    enum sg_answer answer = SG_ANSWER_DONE;

    if (!jobs || jobs->count)
        answer = sg_ask(run->guard, &run->progress.address, SG_ASK_JOBS_END,
                        jobs ? jobs : &(struct sg_jobs){0}, &running, error);
    gap->plan.start = 0;
    gap->was_costly = !jobs || jobs->count > SG_FEW_JOBS;
    if (gap->deadline && (answer == SG_ANSWER_DONE || answer == SG_ANSWER_ENDLESS))
        return meet_deadline(run, answer ? &(struct sg_running){.end = INT64_MAX} : &running, gap,
                             error);
    if (answer != SG_ANSWER_DONE)
        return answer;
    /* Work that the controller knows nothing of has no end, and must not keep the node closed. */
    if (!running.end && sg_window_next(&run->settings->window, now) == now)
        return sg_reserve_gap(run, &gap->plan, error);
    return reserve_from(run, running.end, 0, gap, error);
}

/* Those that have a step on the node. */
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

static enum sg_answer reserve(struct sg_run *run, bool is_allocated, struct gap *gap,
                              struct sg_error *error)
{
    const struct sg_address *address = &run->progress.address;
    struct sg_limit limit = run->settings->max_concurrent;
    struct sg_gap_plan *plan = &gap->plan;

    if (!sg_resolve_limit(run, address, limit.number ? limit : (struct sg_limit){10, true},
                          &gap->leases, error) ||
        !sg_resolve_limit(run, address,
                          plan->is_for_maintenance ? run->settings->maintenance.max_concurrent
                                                   : limit,
                          &plan->slots, error))
        return SG_ANSWER_FAILED;
    plan->partitions = run->settings->maintenance.partitions;
    plan->leases = gap->deadline ? 0 : gap->leases;

    /* The cheapest question first: most of a fleet may get no further. */
    enum sg_answer answer = run->progress.gap ? SG_ANSWER_DONE : sg_reserve_gap(run, plan, error);

    if (answer != SG_ANSWER_DONE)
        return answer;

    struct sg_jobs jobs = list_local_jobs(run->guard);

    answer = place_gap(run, jobs.count || !is_allocated ? &jobs : NULL, gap, error);
    /* A job with no step here, or one that has just begun. */
    if (answer == SG_ANSWER_BUSY || (!answer && !plan->start && jobs.count && is_allocated))
        answer = place_gap(run, NULL, gap, error);
    return answer;
}

static void note_gap(struct sg_run *run, const struct gap *gap)
{
    struct sg_overdue *overdue = &run->overdue;
    const struct sg_gap_plan *plan = &gap->plan;
    int64_t now = sg_wall_seconds();
    sg_usec pause = gap->was_costly ? COSTLY_REPLAN : plan->leases ? REPLAN : REPLAN_WITHOUT_LEASE;
    char date[SG_DATE_MAX];

    if (overdue->state != SG_GAP_RESERVED ||
        (plan->start > now ? overdue->gap.start / 60 != plan->start / 60
                           : overdue->gap.start > now))
        sg_announce(
            run->guard, SG_EVENT_RESERVED, run->progress.slurmd,
            sg_text(run->guard, "the node is reserved from %s", sg_date(plan->start, date)));
    overdue->state = SG_GAP_RESERVED;
    overdue->gap = *plan;
    overdue->tries = 0;
    /* In time to renew it, or to move it to the next opening. */
    pause = sg_min(pause, (sg_usec)(plan->start + plan->length - now + 1) * SG_SEC / 4);
    overdue->next_at = sg_now() + sg_max(pause, REPLAN);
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

static bool passes_preflight(struct sg_run *run, const struct sg_queue *wanted,
                             struct sg_draft *draft, struct sg_wait *fault)
{
    struct sg_overdue *overdue = &run->overdue;
    struct sg_choice all = sg_choose_all(run, wanted);

    if (!sg_folders_are_writable(run->guard, &fault->cause))
        return sg_blocked(fault, SG_NO_STORAGE);
    if (run->progress.gap && *run->progress.slurmd && overdue->preflight_at &&
        sg_now() < overdue->preflight_at + PREFLIGHT_LASTS)
        return sg_start_draft(run, run->progress.slurmd, draft, fault);

    if (!sg_draft_plan(run, &all, draft, fault) && fault->obstacle != SG_TRIAL)
        return false;
    overdue->preflight_at = sg_now();
    return *draft->slurmd_unit || sg_wait_for(fault, SG_PREFLIGHT, "no slurmd is running");
}

/* Makes, moves or gives up the gap, and leaves the result in `run->overdue`. */
static void plan_gap(struct sg_run *run, const struct sg_queue *wanted, const struct sg_wait *wait)
{
    struct sg_overdue *overdue = &run->overdue;
    struct sg_wait fault = *wait;
    struct sg_draft draft = {.is_for_later = true, .slurmd_unit = ""};

    if (sg_obstacles[wait->obstacle].is_fault || !passes_preflight(run, wanted, &draft, &fault)) {
        meet_fault(run, &fault);
        return;
    }
    run->progress.slurmd = draft.slurmd_unit;
    run->progress.address = draft.slurmd.address;

    struct gap gap = describe_gap(run, wanted, &draft.slurmd.site);

    if (wait->obstacle == SG_TRIAL)
        gap.trial_ends = wanted->at[0].own_ends_at;

    enum sg_answer answer = reserve(run, draft.slurmd.node.allocated, &gap, &overdue->cause);

    if (answer == SG_ANSWER_DONE && gap.plan.start) {
        note_gap(run, &gap);
    } else if (answer == SG_ANSWER_ENDLESS) {
        give_up(run);
        sg_try_later(overdue, gap.was_costly ? 4 * SG_SEC : SG_SEC,
                     gap.was_costly ? COSTLY_REPLAN : REPLAN);
    } else if (answer == SG_ANSWER_TAKEN || answer == SG_ANSWER_STUCK ||
               answer == SG_ANSWER_RESERVED) {
        give_up(run);
        sg_try_later(overdue, 30 * SG_SEC, 10 * SG_MINUTE);
    } else {
        if (answer == SG_ANSWER_DONE)
            sg_explain(&overdue->cause, "the controller has no running job here to plan around");
        overdue->state = SG_GAP_UNCHANGED;
        sg_try_later(overdue, SG_SEC, REPLAN);
    }
}

/*
 * On a closed node: the scheduler must not plan around more than the fence. With a deadline the gap
 * outlasts the opening, until it is known that no request is left.
 */
static void shorten_gap(struct sg_run *run)
{
    struct sg_gap_plan *plan = &run->overdue.gap;

    if (!run->progress.gap || !run->progress.fence.is_for_maintenance ||
        !sg_has_deadline(run->settings))
        return;
    *plan = (struct sg_gap_plan){sg_wall_seconds(), (int64_t)(run->progress.fence.length / SG_SEC),
                                 plan->leases, .over_jobs = true};
    sg_reserve_gap(run, plan, NULL);
    run->overdue.next_at = 0;
}

/* Copies of the requests that a gap would let begin. One on trial has one only for a deadline. */
static struct sg_queue list_wanted(struct sg_run *run)
{
    struct sg_queue wanted = {0};

    SG_EACH (entry, &run->queue) {
        struct sg_entry copy = *entry;

        copy.wait = (struct sg_wait){0};
        if (!entry->own.obstacle ||
            (entry->own.obstacle == SG_TRIAL && sg_has_deadline(run->settings)))
            SG_ADD(run->guard, &wanted, &copy);
    }
    return wanted;
}

static bool has_use_for_gap(struct sg_run *run, const struct sg_queue *wanted)
{
    struct sg_requests requests;
    bool waits_for_others = false;

    /* `hold` and `cancel` have no queue, and lift only a gap that nothing is left to use. */
    if (run->driver == SG_CLEANUP)
        return sg_features_allow(run->guard, 0, &(struct sg_wait){0}) &&
               (!sg_requests_list(run->guard, &requests, NULL) || requests.count);
    SG_EACH (entry, &run->queue)
        waits_for_others |=
            sg_is_trial(entry->own.obstacle) || entry->own.obstacle == SG_RESERVATION;
    return sg_overdue_calls_for(run, SG_OVERDUE_RESERVE) && (wanted->count || !waits_for_others);
}

static void keep_gap(struct sg_run *run, const struct sg_queue *wanted, struct sg_wait *wait)
{
    bool needs_gap = sg_is_work(wait->obstacle) || wait->obstacle == SG_WINDOW ||
                     (sg_has_deadline(run->settings) &&
                      (wait->obstacle == SG_NO_SLOT || wait->obstacle == SG_TRIAL));

    if (run->overdue.state == SG_GAP_ENDING && !run->progress.gap) {
        run->overdue.state = SG_DECLINED;
        sg_announce(run->guard, SG_EVENT_BLOCKED, "", sg_describe_overdue(run));
    }
    if (sg_obstacles[wait->obstacle].is_fault ? !run->progress.gap
                                              : !wanted->count || !(needs_gap || run->progress.gap))
        return;
    if (wait->obstacle == SG_TRIAL && run->last_obstacle != SG_TRIAL)
        run->overdue.next_at = 0;
    if (sg_is_time_to_try(run))
        plan_gap(run, wanted, wait);
    sg_wake_at(wait, run->overdue.next_at);
}

static bool tend_gap(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_queue wanted = list_wanted(run);
    bool has_use = has_use_for_gap(run, &wanted);

    if (!has_use && run->progress.gap)
        run->progress.gap = SG_GAP_UNWANTED;
    if (run->overdue.action != SG_OVERDUE_RESERVE)
        return false;
    /* `hold` and `cancel` lift a gap without the runner. */
    if (!has_use || (run->overdue.state == SG_GAP_RESERVED && !run->progress.gap))
        run->overdue = (struct sg_overdue){.action = SG_OVERDUE_RESERVE};
    if (has_use && run->queue.count)
        keep_gap(run, &wanted, wait);
    return false;
}

/* The nodes of one job can run nothing until all are back. */
static bool needs_no_slot(struct sg_run *run, const struct sg_entry *entry)
{
    return entry->is_proven && run->overdue.has_multi_node_job;
}

const struct sg_feature sg_gaps_feature = {
    .needs_no_slot = needs_no_slot,
    .while_waiting = tend_gap,
    .after_closing = shorten_gap,
    .check = sg_check_deadline,
};
