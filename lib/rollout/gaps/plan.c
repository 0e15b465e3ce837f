/* One round of planning: ask the controller, apply the rule, and move the node to that gap. */
#include "rollout/gaps/gap.h"

#include "runner/announce.h"
#include "runner/fence.h"
#include "runner/overdue.h"

#define REPLAN (2 * SG_MINUTE)
/* Where that takes more requests than SG_FEW_JOBS, or every job of the cluster. */
#define COSTLY_REPLAN (15 * SG_MINUTE)
/* Seconds before a gap ends, or before power saving may switch its node off. */
#define LAST_LOOK 170
#define LEAVES_BEFORE_POWER_DOWN 60
/* Seconds for which a node in its gap stays there when it first finds no slot. */
#define FIRST_SLOT_WAIT 120

struct round {
    struct sg_run *run;
    struct sg_gap_state *state;
    const struct sg_slurmd *slurmd;
    struct sg_reservations list;
    struct sg_gap_requests requests;
    uint64_t maintenance_slots;
    int64_t leaves_at; /* because of power saving, or 0 */
    bool was_costly;
    struct sg_span span;
    struct sg_error cause;
};

void sg_plan_gap_later(struct sg_gap_state *state, sg_usec most)
{
    sg_usec pause = sg_back_off(SG_SEC, most, state->tries++);

    state->plan_at = sg_now() + pause - sg_random(pause / 2);
}

void sg_give_up_gap(struct sg_run *run, struct sg_gap_state *state, const char *why)
{
    struct sg_reservations list;

    if (run->progress.gap && (sg_list_reservations(run->guard, &run->progress.address,
                                                   SG_LIST_RESERVATIONS, &list, NULL) ||
                              sg_leave_gaps(run->guard, &list, "", NULL)))
        return;
    sg_explain(&state->remedy, "no reservation: %s", why);
    if (state->span.start)
        sg_announce(run->guard, SG_EVENT_BLOCKED, "", state->remedy.text);
    run->progress.gap = SG_NO_GAP;
    run->gap_starts_at = 0;
    state->span = (struct sg_span){0};
}

static bool learn_site(struct round *round)
{
    struct sg_run *run = round->run;
    const struct sg_address *address = &run->progress.address;
    uint64_t *slots = &round->maintenance_slots, all;

    /* The second learns the cluster's size, by which the planning is spread. */
    if (!sg_resolve_limit(run, address, run->settings->maintenance.max_concurrent, slots,
                          &round->cause) ||
        !sg_resolve_limit(run, address, (struct sg_limit){100, true}, &all, &round->cause))
        return false;
    round->state->is_shared = round->slurmd->release >= SG_RELEASE_THAT_JOINS;
    round->state->resume_timeout = round->slurmd->site.resume_timeout * SG_SEC;
    return true;
}

/*
 * An idle node that finds no slot takes jobs for a random share of the time that the nodes whose
 * gaps are near will need. When that is over, it waits for one turn before it draws again.
 */
static void draw_slot_time(struct round *round)
{
    int64_t *slot_at = &round->state->node.slot_at, now = round->list.now;
    int64_t deadline = round->requests.need.deadline;
    uint64_t waiting = 0;

    /* The nodes of one job ask together, and most then turn out to wait for a trial instead. */
    if (!*slot_at && round->state->node.is_in_gap)
        *slot_at = now - SG_SLOT_TURN_SECONDS + FIRST_SLOT_WAIT;
    if (now < *slot_at + SG_SLOT_TURN_SECONDS)
        return;
    SG_EACH (gap, &round->list.gaps)
        waiting += gap->start <= now + 3600 ? gap->node_count : 0;
    *slot_at =
        now + 1 + (int64_t)sg_random(waiting * SG_SLOT_TURN_SECONDS / 2 / round->maintenance_slots);
    if (now < deadline && deadline < *slot_at)
        *slot_at = deadline;
}

static enum sg_answer refuse(struct round *round, const char *why)
{
    sg_explain(&round->cause, "%s", why);
    return SG_ANSWER_RESERVED;
}

/* With no `jobs`, it goes by all that the controller has on this node. */
static enum sg_answer reserve_after(struct round *round, const struct sg_jobs *jobs)
{
    struct sg_run *run = round->run;
    struct sg_gap_state *state = round->state;
    bool is_allocated = round->slurmd->node.allocated;
    struct sg_running running = {0};

    /* A suspended job has a step, and no allocation. */
    if ((is_allocated || jobs->count) &&
        !sg_ask_running(run->guard, &run->progress.address, jobs, &running, &round->cause))
        return SG_ANSWER_FAILED;
    round->was_costly = is_allocated && (!jobs->count || jobs->count > SG_FEW_JOBS);
    if (is_allocated && jobs->count && !running.end)
        return SG_ANSWER_BUSY;
    /* An epilog is soon over. Other work that the controller does not count may never be. */
    if (running.end || state->planned_for.is_idle || round->slurmd->node.completing)
        state->node.jobs_end = running.end;
    else if (!state->node.jobs_end)
        state->node.jobs_end = round->list.now;
    if (running.end) {
        state->node.is_filled = running.is_filled;
        state->has_multi_node_job = running.has_multi_node_job;
    }
    state->last_job = running.last_job;
    round->span = sg_place_gap(&round->requests.need, &state->node, round->list.now);
    run->progress.gap = SG_GAP_WANTED;
    if (!sg_progress_store(run->guard, &run->progress, &round->cause))
        return SG_ANSWER_FAILED;

    /* Otherwise the controller checks that no job was overlooked, but on all nodes of the gap. */
    bool over_jobs = round->span.start < running.end || !is_allocated || !jobs->count;

    return sg_move_to_gap(run->guard, &round->list, &round->span, state->is_shared, over_jobs,
                          &round->cause);
}

/* "Done" unless a gap would do more than keep out the jobs that make the node late. */
static enum sg_answer check_harm(struct round *round)
{
    struct slurmguard *guard = round->run->guard;
    const struct sg_gap_need *need = &round->requests.need;
    int64_t off_at = sg_find_power_down_time(guard, round->slurmd), now = round->list.now;
    const char *unlimited;

    round->leaves_at = off_at ? off_at - LEAVES_BEFORE_POWER_DOWN : 0;
    if (off_at && now >= round->leaves_at)
        return refuse(round, "power saving may switch the node off, and no job could wake it");
    if (need->is_overdue || round->requests.is_ordered ||
        (need->closes_at && need->closes_at <= now))
        return SG_ANSWER_DONE;
    if (!sg_find_unlimited_partition(guard, round->list.address, &unlimited, &round->cause))
        return SG_ANSWER_FAILED;
    return *unlimited
               ? refuse(round, "jobs get no time limit by default, and the request is not overdue")
               : SG_ANSWER_DONE;
}

static enum sg_answer reserve(struct round *round)
{
    struct sg_run *run = round->run;
    struct sg_gap_state *state = round->state;
    bool is_for_maintenance = !round->requests.has_restart;
    enum sg_answer answer = sg_list_reservations(run->guard, &run->progress.address,
                                                 SG_LIST_RESERVATIONS, &round->list, &round->cause);

    if (answer == SG_ANSWER_DONE)
        answer = sg_check_gap(run, &round->list, is_for_maintenance, &round->cause);
    if (answer == SG_ANSWER_DONE)
        answer = check_harm(round);
    if (answer != SG_ANSWER_DONE)
        return answer;
    state->node.is_in_gap = sg_is_in_begun_gap(&round->list);
    if (state->planned_for.lacks_slot && is_for_maintenance && round->maintenance_slots)
        draw_slot_time(round);

    struct sg_jobs jobs = sg_add_jobs_with_steps(
        run->guard, (struct sg_jobs){.count = state->last_job != 0, .at = &state->last_job});

    answer = reserve_after(round, &jobs);
    return answer == SG_ANSWER_BUSY ? reserve_after(round, &(struct sg_jobs){0}) : answer;
}

static void plan_by(struct sg_gap_state *state, int64_t time, sg_usec spread)
{
    if (time > sg_wall_seconds())
        state->plan_at = sg_min(state->plan_at, sg_now() + sg_until_wall(time) + sg_random(spread));
}

/* In a large cluster nodes plan in rounds, which leave the scheduler alone in between. */
static void schedule(const struct round *round, bool has_moved)
{
    struct sg_gap_state *state = round->state;
    sg_usec pause = round->was_costly ? COSTLY_REPLAN : REPLAN;

    state->tries = 0;
    state->plan_at =
        sg_now() + pause +
        sg_time_to_round(round->run->cluster_size, &sg_always_open, sg_wall_clock() + pause);
    /* The gap's last node may have removed it just as this one joined. */
    if (has_moved && state->is_shared)
        state->plan_at = sg_now() + SG_SAVE_TIME;
    plan_by(state, state->span.start, SG_MINUTE);
    plan_by(state, state->span.end - LAST_LOOK, SG_MINUTE);
    plan_by(state, round->leaves_at, 0);
    if (state->planned_for.lacks_slot)
        plan_by(state, state->node.slot_at + SG_SLOT_TURN_SECONDS, SG_MINUTE);
    plan_by(state, round->requests.need.closes_at, 0);
}

static void note_gap(const struct round *round)
{
    struct sg_gap_state *state = round->state;
    struct sg_span before = state->span, *span = &state->span;
    char date[SG_DATE_MAX];

    *span = round->span;
    if (before.start && before.start <= round->list.now && span->start <= round->list.now)
        span->start = before.start;
    round->run->gap_starts_at = span->start;
    sg_explain(&state->remedy, "the node is reserved from %s", sg_date(span->start, date));
    if (span->start != before.start)
        sg_announce(round->run->guard, SG_EVENT_RESERVED, round->run->progress.slurmd,
                    state->remedy.text);
    schedule(round, span->start != before.start || span->end != before.end);
}

void sg_plan_gap(struct sg_run *run, struct sg_gap_state *state, const struct sg_draft *draft)
{
    struct round round = {.run = run, .state = state, .slurmd = &draft->slurmd};
    enum sg_answer answer = SG_ANSWER_FAILED;

    run->progress.slurmd = draft->slurmd_unit;
    run->progress.address = draft->slurmd.address;
    if (learn_site(&round)) {
        round.requests = sg_find_gap_requests(run, state->resume_timeout);
        /* It can have ceased to be overdue only if the clock was set back. */
        answer = round.requests.ready.count ? reserve(&round)
                                            : refuse(&round, "the request is not overdue");
    }
    if (answer == SG_ANSWER_DONE) {
        note_gap(&round);
    } else if (answer == SG_ANSWER_STUCK || answer == SG_ANSWER_RESERVED ||
               answer == SG_ANSWER_HELD) {
        sg_give_up_gap(run, state, round.cause.text);
        if (answer == SG_ANSWER_STUCK)
            state->fault_since = sg_now();
        schedule(&round, false);
    } else {
        sg_explain(&state->remedy, "no new reservation: %s", round.cause.text);
        sg_plan_gap_later(state, REPLAN);
    }
}
