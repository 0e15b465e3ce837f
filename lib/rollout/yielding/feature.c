/* Jobs that offer to yield are asked to, where they would make their node miss a deadline. */
#include "runner/feature.h"

#include "rollout/yielding/offer.h"
#include "rollout/yielding/turn.h"
#include "slurm/slurmd.h"

extern const struct sg_feature sg_yielding_feature;

static struct sg_yield_state *state_of(struct sg_run *run)
{
    return sg_state_of(run, &sg_yielding_feature, sizeof(struct sg_yield_state));
}

static bool is_downloading(const struct sg_queue *queue)
{
    SG_EACH (entry, queue)
        if (entry->own.obstacle == SG_DOWNLOAD)
            return true;
    return false;
}

static const struct sg_entry *find_most_urgent(const struct sg_queue *queue)
{
    const struct sg_entry *urgent = NULL;

    SG_EACH (entry, queue)
        if (entry->deadline && (!urgent || entry->deadline < urgent->deadline))
            urgent = entry;
    return urgent;
}

static void withdraw(struct slurmguard *guard)
{
    struct sg_yield_notes notes = sg_load_yield_notes(guard);
    struct sg_slurmd slurmd;

    if (notes.may_have_marker && sg_find_own_node(guard, &slurmd))
        sg_give_up_turn(guard, &slurmd.address, &notes);
    notes.closes_at = 0;
    notes.jobs = (struct sg_jobs){0};
    sg_save_yield_notes(guard, &notes, NULL);
}

static void look(struct sg_run *run, const struct sg_entry *entry, struct sg_yield_state *state,
                 struct sg_wait *wait)
{
    struct sg_yield_notes notes = sg_load_yield_notes(run->guard);
    int64_t closed_at = notes.closes_at;

    sg_look_for_turn(run, entry, state, &notes);
    /* The gap follows in the next step. */
    if (sg_save_yield_notes(run->guard, &notes, NULL) && notes.closes_at != closed_at)
        sg_wake_at(wait, sg_now() + SG_SEC);
}

static bool while_waiting(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_yield_state *state = state_of(run);
    const struct sg_entry *entry = find_most_urgent(&run->queue);

    /* A job that yielded now would have to yield again for what is being downloaded. */
    if (!state || is_downloading(&run->queue))
        return false;
    if (!entry) {
        *state = (struct sg_yield_state){0};
        withdraw(run->guard);
        return false;
    }
    /* The node is idle, or a gap has been found to be of no use. */
    if (wait->obstacle == SG_NO_SLOT || !run->gap_starts_at) {
        state->remedy = (struct sg_error){0};
        /* Otherwise its next gap would close it at once, for a job that is long gone. */
        if (!run->gap_starts_at)
            withdraw(run->guard);
        return false;
    }
    /* The other nodes rely on its marker, so what stops this one counts at once. */
    if (entry->deadline != state->deadline || entry->own.obstacle != state->obstacle)
        state->look_at = 0;
    state->deadline = entry->deadline;
    state->obstacle = entry->own.obstacle;
    if (sg_now() >= state->look_at)
        look(run, entry, state, wait);
    sg_wake_at(wait, state->look_at);
    return false;
}

static int64_t closes_node_at(struct sg_run *run)
{
    return sg_load_yield_notes(run->guard).closes_at;
}

/* From here on its fence counts in the place of its marker. */
static void after_closing(struct sg_run *run)
{
    struct sg_yield_notes notes = sg_load_yield_notes(run->guard);

    sg_give_up_turn(run->guard, &run->progress.address, &notes);
    sg_save_yield_notes(run->guard, &notes, NULL);
}

static const char *describe_remedy(struct sg_run *run)
{
    const struct sg_yield_state *state = state_of(run);

    return state ? state->remedy.text : "";
}

static void add_to_job(struct slurmguard *guard, const struct sg_job *job,
                       struct slurmguard_job *shown)
{
    struct sg_offer offer = sg_offer_of(guard, job);

    shown->offer = offer.text;
    shown->offer_error = offer.error;
}

const struct sg_feature sg_yielding_feature = {
    .closes_node_at = closes_node_at,
    .while_waiting = while_waiting,
    .after_closing = after_closing,
    .describe_remedy = describe_remedy,
    .add_to_job = add_to_job,
    .withdraw = withdraw,
};
