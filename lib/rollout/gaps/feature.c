/* When the runner plans the node's gap, and when it gives that up. */
#include "runner/feature.h"

#include "rollout/gaps/gap.h"
#include "runner/gap_clock.h"
#include "runner/overdue.h"
#include "state/store.h"

/* Preflight runs slurmd -G beside the jobs, so it is not repeated with each replanning. */
#define PREFLIGHT_LASTS SG_HOUR
/* A gap that is lost to a passing fault may take a week to make again. */
#define LONGEST_FAULT (4 * SG_MINUTE)
#define LONGEST_IDLE_WAIT (30 * SG_MINUTE)
/* A whole cluster can get new settings in one moment. */
#define SPREAD_PER_NODE (25 * SG_MSEC)

extern const struct sg_feature sg_gaps_feature;

static struct sg_gap_state *state_of(struct sg_run *run)
{
    return sg_state_of(run, &sg_gaps_feature, sizeof(struct sg_gap_state));
}

/* A gap in which nothing can be done only wastes the node. */
static void meet_fault(struct sg_run *run, struct sg_gap_state *state, const struct sg_wait *fault)
{
    sg_usec patience = sg_obstacles[fault->obstacle].is_fault ? LONGEST_FAULT : LONGEST_IDLE_WAIT;

    if (!state->fault_since)
        state->fault_since = sg_now();
    if (!run->progress.gap || sg_now() - state->fault_since >= patience)
        sg_give_up_gap(run, state, fault->cause.text);
    sg_plan_gap_later(state, SG_MINUTE);
}

static bool passes_preflight(struct sg_run *run, struct sg_gap_state *state,
                             const struct sg_queue *ready, struct sg_draft *draft,
                             struct sg_wait *fault)
{
    struct sg_choice all = sg_choose_all(run, ready);

    SG_EACH (entry, ready)
        entry->wait = (struct sg_wait){0};
    if (!sg_folders_are_writable(run->guard, &fault->cause))
        return sg_blocked(fault, SG_NO_STORAGE);
    if (*run->progress.slurmd && state->preflight_at &&
        sg_now() < state->preflight_at + PREFLIGHT_LASTS)
        return sg_start_draft(run, run->progress.slurmd, draft, fault);
    state->preflight_at = 0;
    if (!sg_draft_plan(run, &all, draft, fault) && fault->obstacle != SG_TRIAL)
        return false;
    state->preflight_at = sg_now();
    return *draft->slurmd_unit || sg_wait_for(fault, SG_PREFLIGHT, "no slurmd is running");
}

static bool is_same_cause(const struct sg_gap_cause *a, const struct sg_gap_cause *b)
{
    return a->deadline == b->deadline && a->closes_at == b->closes_at && a->room == b->room &&
           a->window_opens == b->window_opens && a->is_overdue == b->is_overdue &&
           a->awaits_trial == b->awaits_trial && a->is_idle == b->is_idle &&
           a->lacks_slot == b->lacks_slot;
}

/* What the node can see for itself takes effect at once. */
static void notice_change(struct sg_run *run, struct sg_gap_state *state,
                          const struct sg_gap_need *need, const struct sg_wait *wait)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(need->window, now);
    struct sg_gap_cause cause = {.deadline = need->deadline,
                                 .closes_at = need->closes_at,
                                 .room = need->room,
                                 .window_opens = opens > now ? opens : 0,
                                 .is_overdue = need->is_overdue,
                                 .awaits_trial = need->trial_ends > 0,
                                 .is_idle = !sg_is_work(wait->obstacle) &&
                                            sg_work(run->guard)->verdict == SLURMGUARD_IDLE,
                                 .lacks_slot = wait->obstacle == SG_NO_SLOT};

    if (!is_same_cause(&cause, &state->planned_for))
        state->plan_at =
            sg_min(state->plan_at, sg_now() + sg_random(run->cluster_size * SPREAD_PER_NODE));
    state->planned_for = cause;
}

/* The first try waits at random, as an idle node does, unless it is urgent. */
static bool is_time_to_plan(struct sg_run *run, struct sg_gap_state *state, bool is_urgent)
{
    if (run->progress.gap || is_urgent)
        state->first_delay = (struct sg_delay){.until = sg_now()};
    if (sg_now() < state->plan_at)
        return false;
    if (sg_delay_is_over(run, &state->first_delay))
        return true;
    state->plan_at = state->first_delay.until;
    sg_explain(&state->remedy, "no reservation yet: a random delay spreads out the waiting nodes");
    return false;
}

static bool calls_for_gap(const struct sg_queue *ready)
{
    SG_EACH (entry, ready) {
        enum sg_obstacle obstacle = entry->wait.obstacle;

        if (sg_is_work(obstacle) || obstacle == SG_WINDOW || obstacle == SG_NO_SLOT ||
            obstacle == SG_TRIAL)
            return true;
    }
    return false;
}

/* A download or someone else's upgrade costs the gap only if that has begun. */
static bool spoils_gap(const struct sg_run *run, enum sg_obstacle obstacle)
{
    return sg_obstacles[obstacle].is_fault ||
           (sg_gap_has_begun(run) && (obstacle == SG_DOWNLOAD || obstacle == SG_UPGRADE));
}

/* What would keep every request from beginning in the gap, or NULL. */
static const struct sg_wait *find_fault(const struct sg_run *run,
                                        const struct sg_gap_requests *requests)
{
    if (requests->ready.count == 0)
        return spoils_gap(run, requests->unready->obstacle) ? requests->unready : NULL;
    SG_EACH (entry, &requests->ready)
        if (!spoils_gap(run, entry->wait.obstacle))
            return NULL;
    return &requests->ready.at[0].wait;
}

static void keep_gap(struct sg_run *run, struct sg_gap_state *state,
                     const struct sg_gap_requests *requests, struct sg_wait *wait)
{
    const struct sg_wait *fault = find_fault(run, requests);
    struct sg_draft draft = {.is_for_later = true, .slurmd_unit = ""};
    struct sg_wait refusal = {0};
    bool has_new_deadline =
        state->deadline_setting && state->deadline_setting != run->settings->deadline;

    if (!fault && !requests->ready.count)
        return;
    if (!run->progress.gap && (fault || !calls_for_gap(&requests->ready))) {
        /* The request's own wait says why. */
        state->remedy = (struct sg_error){0};
        state->fault_since = state->plan_at = 0;
        return;
    }
    if (fault && !state->fault_since)
        state->plan_at = 0;
    if (!fault)
        notice_change(run, state, &requests->need, wait);
    if (is_time_to_plan(run, state, requests->is_ordered || has_new_deadline)) {
        if (fault || !passes_preflight(run, state, &requests->ready, &draft, &refusal)) {
            meet_fault(run, state, fault ? fault : &refusal);
        } else {
            state->fault_since = 0;
            sg_plan_gap(run, state, &draft);
        }
    }
    sg_wake_at(wait, state->plan_at);
}

/* `hold` and `cancel` have no queue, and lift only a gap that nothing is left to use. */
static bool may_still_be_used(struct slurmguard *guard)
{
    struct sg_requests requests;

    return sg_features_allow(guard, 0, &(struct sg_wait){0}) &&
           (!sg_requests_list(guard, &requests, NULL) || requests.count);
}

static bool tend_gap(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_gap_state *state = state_of(run);

    if (!state) {
        if (run->progress.gap && !may_still_be_used(run->guard))
            run->progress.gap = SG_GAP_UNWANTED;
        return false;
    }

    sg_update_gap_clocks(run, state->fault_since != 0);

    struct sg_gap_requests requests = sg_find_gap_requests(run, state->resume_timeout);
    bool is_wanted = requests.ready.count || requests.unready;

    /* A command may have lifted it. */
    if (!is_wanted || (state->span.start && !run->progress.gap)) {
        *state = (struct sg_gap_state){0};
        run->gap_starts_at = 0;
    }
    if (is_wanted)
        keep_gap(run, state, &requests, wait);
    else if (run->progress.gap)
        run->progress.gap = SG_GAP_UNWANTED;
    state->deadline_setting = run->settings->deadline;
    return false;
}

/* A runner that cannot store its progress gets to no other phase, and so could lift nothing. */
static bool leave_without_storage(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_gap_state *state = state_of(run);

    if (state && wait->obstacle == SG_NO_STORAGE && run->repeats >= 3 && run->progress.gap &&
        !sg_find_running(&run->progress.plan)) {
        sg_give_up_gap(run, state, wait->cause.text);
        state->plan_at = 0;
    }
    return false;
}

/* The scheduler must not plan the next job of these nodes for after a gap that is a day long. */
static void shorten_gap(struct sg_run *run)
{
    struct sg_gap_state *state = state_of(run);
    struct sg_reservations list;

    if (!state || !sg_gap_has_begun(run) || !run->progress.fence.is_for_maintenance ||
        state->span.end < sg_wall_seconds() + state->planned_for.room + 3600 ||
        sg_list_reservations(run->guard, &run->progress.address, SG_LIST_RESERVATIONS, &list, NULL))
        return;

    struct sg_gap_need need = {.window = &sg_always_open,
                               .room = (int64_t)(run->progress.fence.length / SG_SEC),
                               .is_overdue = true};
    struct sg_span span = sg_place_gap(&need, &(struct sg_gap_node){0}, list.now);

    sg_move_to_gap(run->guard, &list, &span, state->is_shared, true, NULL);
    state->plan_at = 0;
}

/* The nodes of one job can run nothing until all are back. */
static bool needs_no_slot(struct sg_run *run, const struct sg_entry *entry)
{
    const struct sg_gap_state *state = state_of(run);

    return state && entry->is_proven && state->has_multi_node_job && state->planned_for.deadline &&
           (state->node.is_filled || state->planned_for.closes_at);
}

static const char *describe_remedy(struct sg_run *run)
{
    const struct sg_gap_state *state = state_of(run);

    return state ? state->remedy.text : "";
}

const struct sg_feature sg_gaps_feature = {
    .needs_no_slot = needs_no_slot,
    .scan = sg_lift_gaps_of_absent_nodes,
    .while_waiting = tend_gap,
    .after_closing = shorten_gap,
    .before_sleep = leave_without_storage,
    .describe_remedy = describe_remedy,
    .check = sg_check_deadline,
};
