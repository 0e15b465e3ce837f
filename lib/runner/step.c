/* One step of the state machine: read the state, do the phase's work, store the state, report. */
#include "runner/run.h"

#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/recovery.h"

/* Up to such a pause between steps, it is not worth giving up the lock. */
#define SHORT_PAUSE (100 * SG_MSEC)

static sg_phase_function *const phases[] = {
    [SG_WAITING] = sg_waiting,     [SG_CLOSING] = sg_closing, [SG_ACTING] = sg_acting,
    [SG_VERIFYING] = sg_verifying, [SG_FAILED] = sg_failed,   [SG_OPENING] = sg_opening,
};

static bool load(struct sg_run *run, struct sg_wait *wait)
{
    sg_begin_view(run->guard, run->pool);
    run->queue = (struct sg_queue){0};
    run->settings = sg_settings(run->guard);
    return sg_progress_load(run->guard, &run->progress, NULL) || sg_recover_progress(run, wait);
}

static enum sg_phase choose_phase(const struct sg_run *run)
{
    enum sg_phase stored = run->progress.phase;

    /* Whoever was closing the node is gone, and what its preflight found is out of date. */
    if (stored == SG_CLOSING && !run->has_kept_lock)
        return SG_OPENING;
    /* A forced restart does not wait for an earlier one to be verified. */
    if (stored == SG_VERIFYING && sg_is_forced(run) && !run->typed.is_planned)
        return SG_FAILED;
    return stored;
}

static enum sg_phase change_phase(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    enum sg_phase stored = progress->phase, current = choose_phase(run);

    progress->phase = phases[current](run, wait);
    progress->is_forced = (progress->is_forced || sg_is_forced(run)) &&
                          progress->phase >= SG_CLOSING && progress->phase <= SG_VERIFYING;

    bool is_noted = true;

    SG_EACH_FEATURE (feature, after_phase)
        is_noted = is_noted && (*feature)->after_phase(run, &wait->cause);

    struct sg_actions news = sg_take_news(run, current, wait);

    /* The next phase's effects, and what is said of this one's, depend on this. */
    if (is_noted && sg_progress_store(run->guard, progress, &wait->cause)) {
        sg_report_news(run, &news);
        return progress->phase;
    }
    sg_blocked(wait, SG_NO_STORAGE);
    wait->until = 0;
    return stored;
}

/* Only the phase "waiting" can be tried without an effect. */
static void try_without_effect(struct sg_run *run, struct sg_next *next)
{
    const struct sg_action *earlier = sg_find_unfinished(&run->progress.plan, NULL);

    if (earlier)
        sg_wait_for(&next->wait, SG_UNIT_BUSY, "%s has not ended, and would go first",
                    sg_subject(run->guard, earlier->kind, earlier->name));
    else
        sg_waiting(run, &next->wait);
    next->is_finished = !next->wait.obstacle;
}

void sg_schedule(struct sg_run *run, struct sg_wait *wait)
{
    const struct sg_obstacle_kind *kind = &sg_obstacles[wait->obstacle];

    run->repeats = wait->obstacle == run->last_obstacle ? run->repeats + 1 : 0;
    run->last_obstacle = wait->obstacle;

    sg_usec pause = sg_back_off(kind->first_retry, kind->last_retry, run->repeats);

    /* Nodes that were refused together should not come back together. */
    if (wait->obstacle == SG_NO_SLOT)
        pause -= sg_random(pause / 2);
    sg_wake_at(wait, sg_now() + pause);
}

void sg_step(struct sg_run *run, struct sg_next *next)
{
    struct sg_wait *wait = &next->wait;

    *next = (struct sg_next){0};
    if (!load(run, wait)) {
        next->phase = SG_VERIFYING;
    } else if (run->typed.is_dry_run) {
        try_without_effect(run, next);
    } else {
        bool was_waiting = run->progress.phase == SG_WAITING;

        next->phase = change_phase(run, wait);
        next->is_finished = was_waiting && next->phase == SG_WAITING && !wait->obstacle;
        if (wait->obstacle && next->phase >= SG_ACTING && next->phase <= SG_FAILED)
            sg_keep_fence(run, wait);
    }
    run->has_kept_lock = !wait->obstacle;
    if (!wait->obstacle)
        return;
    run->closed_at = 0;
    sg_schedule(run, wait);
    /* An action that was put off with no time is tried again after this wait. */
    for (size_t kind = 0; kind < SG_KIND_COUNT; kind++)
        if (!run->put_off[kind].wait.until)
            run->put_off[kind].wait.obstacle = SG_CLEAR;
}

static bool is_under_way(const struct sg_next *next)
{
    return next->phase != SG_WAITING && next->wait.obstacle == SG_UNIT_BUSY;
}

void sg_drive(struct sg_run *run, struct sg_next *next)
{
    run->has_kept_lock = false;
    for (sg_step(run, next); !next->is_finished; sg_step(run, next)) {
        if (!next->wait.obstacle)
            continue;
        if (!is_under_way(next) || sg_until(next->wait.until) > SHORT_PAUSE)
            return;
        sg_sleep(sg_until(next->wait.until));
    }
}

void sg_drive_until_settled(struct sg_run *run, sg_usec deadline, struct sg_next *next)
{
    for (sg_drive(run, next); is_under_way(next) && next->wait.until < deadline;
         sg_drive(run, next))
        sg_sleep(sg_until(next->wait.until));
}
