#include "rollout/yielding/turn.h"

#include "rollout/yielding/markers.h"
#include "rollout/yielding/offer.h"
#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/plan.h"
#include "runner/slots.h"

/* Seconds. Each round of slots takes so much longer when its jobs must yield first. */
#define YIELDING_ROUND 600
/* Nodes may stay idle for so long, for a soak or before the window closes. */
#define SHORT_WAIT INT64_C(600)

#define PAUSE_PER_NODE (50 * SG_MSEC)
#define PAUSE_PER_NODE_WITHOUT_OFFER (300 * SG_MSEC)
#define SHORTEST_PAUSE (15 * SG_SEC)
#define USUAL_PAUSE (2 * SG_MINUTE)
#define COSTLY_PAUSE (8 * SG_MINUTE)
#define CHECK_LASTS (30 * SG_MINUTE)
/* A job of one node makes the cheaper trial, and gets this head start. */
#define LOOKS_BEFORE_TRIAL 3

/* Times are by the wall clock. */
struct look {
    struct sg_run *run;
    const struct sg_entry *entry;
    struct sg_yield_state *state;
    struct sg_yield_notes *notes;
    struct sg_error *cause; /* for `status` */
    int64_t now, filed_at;
    int64_t due;       /* a job that runs for longer makes the node late */
    int64_t begins_at; /* when the node closes and waits for its turn */
    int64_t soak;      /* of the trial that the update needs */
    struct sg_slot_limits limits;

    struct sg_job_list jobs;
    const char *nodes; /* of these jobs */
    bool has_late_job, has_offer, has_other_nodes;
    struct sg_reservations list;
    sg_usec pause;
};

static int64_t move_into_window(const struct sg_window *window, int64_t time, int64_t now)
{
    int64_t last = sg_window_last_fit(window, time, SG_YIELDING_SECONDS);
    int64_t opens = sg_window_next(window, now);

    return opens > now ? sg_later(last, opens) : last;
}

static bool find_times(struct look *look)
{
    struct sg_run *run = look->run;
    const struct sg_settings *settings = run->settings;
    const struct sg_entry *entry = look->entry;
    bool is_maintenance = sg_is_maintenance(entry->kind);
    uint64_t all, *slots = &look->limits.common;

    if (!sg_resolve_limit(run, &run->progress.address, (struct sg_limit){100, true}, &all,
                          look->cause) ||
        !sg_resolve_limit(run, &run->progress.address,
                          is_maintenance ? settings->maintenance.max_concurrent
                                         : settings->max_concurrent,
                          slots, look->cause))
        return false;
    look->limits.partitions = is_maintenance ? settings->maintenance.partitions : "";
    look->filed_at = sg_wall_time_of(entry->request.first_at);
    look->due = entry->deadline;
    if (entry->by && (!sg_has_deadline(settings) ||
                      entry->by <= look->filed_at + (int64_t)(settings->deadline / SG_SEC)))
        look->due = sg_later(entry->by - SG_LAST_TURN_SECONDS, (look->filed_at + entry->by) / 2);
    look->soak = (int64_t)((entry->soak ? entry->soak : settings->maintenance.soak) / SG_SEC);
    look->begins_at = entry->deadline - SG_YIELDING_SECONDS -
                      (is_maintenance && *slots ? (int64_t)(all / *slots) * YIELDING_ROUND : 0);
    /* The end of a trial moves on until its soak begins, and the gap should seldom follow. */
    if (entry->own.obstacle)
        look->begins_at =
            sg_later(look->begins_at, (entry->own_ends_at / SHORT_WAIT + 1) * SHORT_WAIT);
    else if (entry->is_untried)
        look->begins_at -= look->soak + SG_YIELDING_SECONDS;
    if (!(entry->skips & SG_ONLY(SG_WINDOW)))
        look->begins_at = move_into_window(&settings->window, look->begins_at, look->now);
    return true;
}

static bool find_jobs(struct look *look, bool with_all)
{
    struct sg_names lists = {0};

    if (!sg_find_own_jobs(look->run, look->notes, with_all, &look->jobs, look->cause))
        return false;
    SG_EACH (job, &look->jobs) {
        look->has_late_job |= !job->end || job->end > look->due;
        look->has_offer |= sg_offer_of(look->run->guard, job).signal != 0;
        look->has_other_nodes |= !sg_equal(job->hosts, look->run->progress.address.node);
        sg_names_add(look->run->guard, &lists, job->hosts);
    }
    look->nodes = sg_join(look->run->guard, &lists, ",");
    return true;
}

/* Whether every job that runs beyond `time` can be asked, or is just being asked. */
static bool have_offered(struct look *look, int64_t time)
{
    struct slurmguard *guard = look->run->guard;

    SG_EACH (job, &look->jobs) {
        const char *why = sg_why_not_to_ask(guard, job, look->filed_at);

        if (!why && sg_was_asked(guard, look->notes, job) &&
            look->now > look->notes->asked_at + SG_YIELDING_SECONDS)
            why = "was asked to yield, and runs on";
        if (why && (!job->end || job->end > time))
            return sg_fail(look->cause, "job %s %s", job->label, why);
    }
    return true;
}

/* What the node can tell without asking anyone. */
static bool could_begin(struct look *look)
{
    const struct sg_entry *entry = look->entry;
    const struct sg_window *window = &look->run->settings->window;
    int64_t now = look->now;

    if (entry->own.obstacle || !sg_is_work(entry->wait.obstacle))
        return sg_fail(look->cause, "no job is asked to yield yet: %s",
                       (entry->own.obstacle ? entry->own : entry->wait).cause.text);
    /* A window that is always shorter serves only as it opens. */
    if (!(entry->skips & SG_ONLY(SG_WINDOW)) &&
        (sg_window_room(window, now, SHORT_WAIT) < SHORT_WAIT ||
         sg_window_fit(window, now - SHORT_WAIT, SHORT_WAIT + SG_YIELDING_SECONDS) > now))
        return sg_fail(look->cause, "no job is asked to yield yet: the window closes too soon");
    if (entry->is_untried && look->has_other_nodes &&
        look->soak > sg_later(look->due - now, SHORT_WAIT))
        return sg_fail(look->cause, "no job is asked to yield yet: its other nodes would have to "
                                    "wait for the whole trial");
    SG_EACH (job, &look->jobs)
        if (now < sg_earliest_time_to_ask(job))
            return sg_fail(look->cause, "job %s has only just started", job->label);
    return have_offered(look, 0);
}

/* Asks preflight and every rule as if the jobs had ended, and the node were being closed. */
static bool would_be_admitted(struct look *look)
{
    struct sg_run *run = look->run;
    struct sg_entry entry = *look->entry, *only = &entry;
    struct sg_draft draft = {.is_for_later = true, .slurmd_unit = ""};
    struct sg_wait wait = {0};

    entry.wait = wait;
    if (sg_draft_plan(run, &(struct sg_choice){.count = 1, .at = &only}, &draft, &wait) &&
        sg_has_no_upgrade(&wait)) {
        struct sg_run closing = *run;

        draft.is_for_later = false;
        closing.progress.phase = SG_CLOSING;
        closing.progress.plan = draft.actions;
        closing.progress.fence.length = draft.length + SG_YIELDING_SECONDS * SG_SEC;
        SG_EACH_FEATURE (feature, review_closing)
            if (!wait.obstacle && draft.maintenance)
                (*feature)->review_closing(&closing, &draft, &entry, &wait);
        SG_EACH_FEATURE (feature, review_fence)
            if (!wait.obstacle)
                (*feature)->review_fence(&closing, &entry, &look->list, &wait);
        if (!wait.obstacle && !sg_review_reserving(run->guard, &look->list, &wait.cause))
            return true;
    }
    return sg_fail(look->cause, "no job is asked to yield yet: %s", wait.cause.text);
}

static bool needs_first_node(const struct look *look)
{
    SG_EACH_FEATURE (feature, needs_first_node)
        if ((*feature)->needs_first_node(look->run->guard, look->entry, &look->list))
            return true;
    return look->entry->is_untried;
}

/* A node that has been closed for longer has failed, or is busy with something else. */
static bool may_have_first_node(const struct sg_reservations *list)
{
    SG_EACH (fence, &list->fences)
        if (fence->start + SG_YIELDING_SECONDS > list->now)
            return true;
    return false;
}

/* No job should wait for a slot, or for another node's trial, once it has yielded. */
static bool has_turn(struct look *look)
{
    struct slurmguard *guard = look->run->guard;
    const char *yielding = sg_list_yielding_nodes(guard, &look->list);

    if (needs_first_node(look) && (*yielding || may_have_first_node(&look->list)))
        return sg_fail(look->cause, "no job is asked to yield yet: another node goes first");
    return sg_has_room_beside(guard, &look->list, look->limits, yielding) ||
           sg_fail(look->cause, "no job is asked to yield yet: no slot would be free");
}

void sg_give_up_turn(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_yield_notes *notes)
{
    if (notes->may_have_marker && sg_remove_yield_marker(guard, address))
        notes->may_have_marker = false;
}

static void give_up(struct look *look)
{
    sg_give_up_turn(look->run->guard, &look->run->progress.address, look->notes);
    look->state->checked_at = look->state->turn_looks = 0;
}

/* Each try keeps other jobs from their turn for a while. */
static void fail_turn(struct look *look)
{
    give_up(look);
    look->state->retry_at =
        sg_now() + sg_back_off(USUAL_PAUSE, 2 * SG_HOUR, look->state->failures++);
}

static void look_again_soon(struct look *look)
{
    look->pause = sg_back_off(SG_SEC, look->pause, look->state->turn_looks++);
}

static void make_marker(struct look *look, const struct sg_marker *invitation)
{
    struct sg_run *run = look->run;
    struct sg_yield_state *state = look->state;
    struct sg_yield_notes *notes = look->notes;

    if (!notes->closes_at || notes->closes_at > look->now)
        notes->closes_at = look->now;
    look_again_soon(look);
    sg_explain(look->cause, "the node is being closed, so that its jobs can yield");
    if (!sg_gap_has_begun(run)) {
        state->checked_at = 0;
    } else if (!state->checked_at || sg_now() > state->checked_at + CHECK_LASTS) {
        /* This is slow, so it takes another look to tell whether the turn is still free. */
        if (find_jobs(look, true) && could_begin(look) && would_be_admitted(look))
            state->checked_at = sg_now();
        else
            look->pause = USUAL_PAUSE;
    } else {
        notes->may_have_marker = true;
        state->turn_looks = 0;
        notes->may_have_marker =
            sg_save_yield_notes(run->guard, notes, look->cause) &&
            sg_make_yield_marker(run->guard, &look->list, look->nodes, invitation,
                                 needs_first_node(look), look->cause) != SG_ANSWER_TAKEN;
    }
}

static void await_turn(struct look *look)
{
    const struct sg_marker *invitation =
        look->has_other_nodes ? sg_find_invitation(look->run->guard, &look->list, look->nodes)
                              : NULL;
    struct sg_yield_state *state = look->state;

    if (!invitation && (!look->has_late_job || look->now < look->begins_at ||
                        sg_now() < state->retry_at || !has_turn(look)))
        state->turn_looks = 0;
    else if (!invitation && needs_first_node(look) && look->has_other_nodes &&
             state->turn_looks < LOOKS_BEFORE_TRIAL)
        state->turn_looks++;
    else
        make_marker(look, invitation);
}

static void take_turn(struct look *look, const struct sg_marker *own)
{
    struct sg_run *run = look->run;
    bool is_too_late_to_join = look->list.now >= own->since + SG_JOINING_SECONDS;
    bool has_job_to_ask = false;
    const char *missing = "";

    /* The nodes of a job that has ended are no longer tied to this one. */
    if (!sg_equal(own->nodes, look->nodes)) {
        struct sg_marker changed = *own;

        changed.nodes = look->nodes;
        sg_change_marker(run->guard, look->list.address, own, &changed, NULL);
    }
    SG_EACH (job, &look->jobs)
        has_job_to_ask |= sg_is_to_ask(run, look->notes, job);
    if ((has_job_to_ask || is_too_late_to_join) &&
        !sg_find_missing_nodes(run->guard, &look->list, look->nodes, &missing, look->cause))
        return;
    if (*missing) {
        sg_explain(look->cause, "no job is asked to yield until %s can take the update too",
                   missing);
        (is_too_late_to_join ? fail_turn : look_again_soon)(look);
    } else if (has_job_to_ask &&
               !(would_be_admitted(look) &&
                 sg_ask_to_yield(run, look->notes, &look->jobs, look->entry, look->cause))) {
        fail_turn(look);
    } else {
        sg_explain(look->cause, "the node is ready for its jobs to yield");
    }
}

static void follow_markers(struct look *look)
{
    const struct sg_address *address = &look->run->progress.address;

    if (sg_list_reservations(look->run->guard, address, SG_LIST_RESERVATIONS, &look->list,
                             look->cause) != SG_ANSWER_DONE)
        return;

    const struct sg_marker *own = sg_find_yield_marker(&look->list, address->node);

    if (own) {
        look->notes->may_have_marker = true;
        take_turn(look, own);
    } else if (look->notes->may_have_marker) {
        fail_turn(look);
    } else {
        await_turn(look);
    }
}

/* The node closes early, so that the jobs that cannot be asked have ended when its turn comes. */
static void plan_closing(struct look *look, bool could_yield)
{
    bool is_in_vain = look->now >= look->due && sg_now() < look->state->retry_at;
    char date[SG_DATE_MAX];

    if (could_yield && (look->notes->may_have_marker || look->state->turn_looks))
        return;
    look->notes->closes_at = could_yield && look->has_late_job && !is_in_vain ? look->begins_at : 0;
    if (look->notes->closes_at > look->now)
        sg_explain(look->cause, "jobs are asked to yield from %s", sg_date(look->begins_at, date));
}

static void tell_of_useless_offer(struct look *look)
{
    struct slurmguard *guard = look->run->guard;

    SG_EACH (job, &look->jobs) {
        if (!*sg_offer_of(guard, job).error || !sg_is_to_ask(look->run, look->notes, job))
            continue;
        if (job->id != look->state->told_job)
            sg_announce(guard, SG_EVENT_TROUBLE, look->entry->request.name,
                        sg_text(guard, "job %s %s", job->label, sg_why_not_to_ask(guard, job, 0)));
        look->state->told_job = job->id;
        return;
    }
}

/* Once its jobs have gone, the node stays closed until it is patched, unless that is far off. */
static void await_work(struct look *look)
{
    const struct sg_entry *entry = look->entry;

    if (entry->wait.obstacle == SG_WINDOW ||
        entry->own_ends_at > look->now + 2 * SG_YIELDING_SECONDS)
        look->notes->closes_at = 0;
}

/* A node that has an offer must look often enough to join the other nodes of that job. */
static sg_usec choose_pause(const struct look *look, bool could_yield)
{
    sg_usec ahead = sg_until_wall(look->begins_at);
    sg_usec without_offer =
        look->has_offer ? 0 : look->run->cluster_size * PAUSE_PER_NODE_WITHOUT_OFFER;
    bool is_costly = look->jobs.count > SG_FEW_JOBS;

    if (!look->notes->may_have_marker && (ahead || is_costly)) {
        sg_usec pause = is_costly ? COSTLY_PAUSE : 2 * USUAL_PAUSE;

        return look->has_offer ? pause
                               : sg_max(sg_max(pause, without_offer), sg_min(ahead / 8, SG_HOUR));
    }
    if (!could_yield || !look->has_late_job)
        return sg_max(USUAL_PAUSE, without_offer);
    return sg_max(SHORTEST_PAUSE, sg_min(look->run->cluster_size * PAUSE_PER_NODE, USUAL_PAUSE));
}

static void decide(struct look *look)
{
    bool could_yield = have_offered(look, sg_later(look->due, look->now + SG_LAST_TURN_SECONDS)) &&
                       look->has_offer;

    tell_of_useless_offer(look);
    plan_closing(look, could_yield);
    look->pause = choose_pause(look, could_yield);
    /* Another node of a job may be due earlier than this one. */
    if (could_yield && (look->has_late_job || look->has_other_nodes) && could_begin(look))
        follow_markers(look);
    else
        give_up(look);
    if (!look->has_late_job && !look->notes->may_have_marker)
        *look->cause = (struct sg_error){0};
}

void sg_look_for_turn(struct sg_run *run, const struct sg_entry *entry,
                      struct sg_yield_state *state, struct sg_yield_notes *notes)
{
    struct look look = {.run = run,
                        .entry = entry,
                        .state = state,
                        .notes = notes,
                        .cause = &state->remedy,
                        .now = sg_wall_seconds(),
                        .pause = USUAL_PAUSE};

    /* Why the last turn has failed is worth more than that there is none now. */
    if (sg_now() >= state->retry_at)
        state->remedy = (struct sg_error){0};
    if (find_times(&look) && find_jobs(&look, false))
        (look.jobs.count ? decide : await_work)(&look);
    state->look_at = sg_now() + look.pause - sg_random(look.pause / 4);
}
