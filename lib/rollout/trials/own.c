#include "rollout/trials/own.h"

#include <syslog.h>

#include "rollout/trials/check.h"
#include "rollout/trials/texts.h"
#include "runner/announce.h"
#include "slurm/reservations.h"
#include "slurm/slurmd.h"

/* Seconds. A controller that crashes forgets what it has not saved, which takes it up to six. */
#define SAVED_AFTER 8
#define RETRY_AFTER 10
#define LOOK_EVERY 300
#define LONGEST_SOAK (1000 * SG_DAY)

static void enter(struct sg_own_trial *trial, enum sg_trial_stage stage)
{
    int64_t now = sg_wall_seconds();

    trial->stage = stage;
    trial->look_at = 0;
    if (stage == SG_STAGE_PASSED) {
        trial->until = now + SG_PASSED_LIFE;
    } else {
        trial->since = now;
        trial->until = now + SG_TRIAL_LIFE;
    }
}

static void fail(struct sg_own_trial *trial, const char *cause)
{
    enter(trial, SG_STAGE_FAILED);
    trial->failure = cause;
}

/* `listed` is its marker, or NULL if the controller has none. */
static enum sg_answer write_marker(struct slurmguard *guard, struct sg_own_trial *trial,
                                   const struct sg_marker *listed, struct sg_error *error)
{
    struct sg_marker wanted = sg_marker_of_trial(trial);

    trial->written_at = sg_wall_seconds();
    trial->look_at = trial->written_at + SAVED_AFTER;
    if (!listed)
        return sg_make_marker(guard, &trial->address, &wanted, error);
    return trial->stage == SG_STAGE_WITHDRAWN
               ? sg_remove_reservation(guard, &trial->address, listed->name, error)
               : sg_change_marker(guard, &trial->address, listed, &wanted, error);
}

bool sg_begin_trial(struct slurmguard *guard, struct sg_own_trial *trial, struct sg_wait *wait)
{
    struct sg_own_trials stored = sg_own_trials_load(guard), trials = {0};

    /* If the answer is lost, or this process is killed, the marker must be removed again. */
    enter(trial, SG_STAGE_WITHDRAWN);
    SG_EACH (other, &stored)
        if (!sg_equal(other->key, trial->key))
            SG_ADD(guard, &trials, other);
    SG_ADD(guard, &trials, trial);
    if (!sg_own_trials_save(guard, &trials, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    trial = &trials.at[trials.count - 1];

    enum sg_answer answer = write_marker(guard, trial, NULL, &wait->cause);

    if (answer == SG_ANSWER_TAKEN)
        return sg_wait_for(wait, SG_TRIAL, "another node has begun to try %s", trial->subject);
    if (answer != SG_ANSWER_DONE)
        return sg_blocked(wait, SG_DOUBT);
    trial->stage = SG_STAGE_CLAIMED;
    return sg_own_trials_save(guard, &trials, &wait->cause) || sg_blocked(wait, SG_NO_STORAGE);
}

/* What shares the fence with an update may be part of it, so any failure there counts. */
static void follow_plan(struct sg_own_trial *trial, const struct sg_progress *progress)
{
    const struct sg_action *own = NULL, *failed = NULL;

    SG_EACH (action, &progress->plan) {
        if (sg_equal(action->name, trial->name))
            own = action;
        if (sg_is_failing(action) ||
            (action->state == SG_GIVEN_UP && sg_is_maintenance(action->kind)))
            failed = action;
    }
    if (own && trial->stage != SG_STAGE_DONE)
        trial->stage = own->state == SG_PLANNED || own->state == SG_NOT_MADE ? SG_STAGE_CLAIMED
                       : own->state == SG_DONE                               ? SG_STAGE_DONE
                                                                             : SG_STAGE_WORKING;
    if (failed && trial->stage != SG_STAGE_CLAIMED)
        fail(trial, failed->detail);
    else if (progress->phase > SG_WAITING && progress->phase < SG_OPENING)
        return;
    else if (trial->stage == SG_STAGE_WORKING)
        fail(trial, "it was cancelled, or its record was lost");
    else
        enter(trial, trial->stage == SG_STAGE_DONE ? SG_STAGE_SOAKING : SG_STAGE_WITHDRAWN);
}

bool sg_follow_trials(struct slurmguard *guard, const struct sg_progress *progress,
                      struct sg_error *error)
{
    struct sg_own_trials trials = sg_own_trials_load(guard);

    SG_EACH (trial, &trials) {
        /* The node has only the baseline of its latest maintenance. */
        if (progress->fence.is_for_maintenance && progress->phase > SG_CLOSING &&
            progress->phase < SG_OPENING) {
            trial->plan = progress->since;
            trial->was_drained = progress->before.drained;
        }
        if (trial->stage < SG_STAGE_SOAKING)
            follow_plan(trial, progress);
    }
    return !trials.count || sg_own_trials_save(guard, &trials, error);
}

static void soak(struct slurmguard *guard, const struct sg_settings *settings,
                 const struct sg_progress *progress, struct sg_own_trial *trial,
                 struct sg_wait *wait)
{
    int64_t due =
        trial->since + (int64_t)(sg_min(settings->maintenance.soak, LONGEST_SOAK) / SG_SEC);
    struct sg_error cause;

    if (trial->until != due + SG_TRIAL_LIFE)
        trial->look_at = 0;
    trial->until = due + SG_TRIAL_LIFE;
    if (sg_wall_seconds() < due) {
        sg_wake_at(wait, sg_now() + sg_until_wall(due));
        return;
    }

    enum sg_condition condition = sg_check_trial(guard, settings, progress, trial, &cause);

    if (condition == SG_WELL)
        enter(trial, SG_STAGE_PASSED);
    else if (condition == SG_BROKEN)
        fail(trial, sg_copy(guard, cause.text));
    else
        sg_wake_at(wait,
                   sg_now() + sg_min(SG_SEC / 2 + (sg_usec)(sg_wall_seconds() - due) * SG_SEC / 8,
                                     15 * SG_SEC));
}

/* Nodes that have waited for the update before this one remember its pass. */
static void remove_earlier(struct slurmguard *guard, const struct sg_own_trial *trial,
                           const struct sg_markers *markers)
{
    const char *key = sg_seen_trial_load(guard, trial->name).earlier_key;
    const struct sg_marker *earlier =
        *key && !sg_equal(key, trial->key) ? sg_find_trial(markers, key) : NULL;

    if (earlier && (earlier->state == SG_MARKED_PASSED || earlier->state == SG_MARKED_ACCEPTED))
        sg_remove_reservation(guard, &trial->address, earlier->name, NULL);
}

/* Makes the marker say what the note says. False when there is nothing more to do for the trial. */
static bool publish(struct slurmguard *guard, struct sg_own_trial *trial)
{
    struct sg_marker wanted = sg_marker_of_trial(trial);
    struct sg_reservations list;
    int64_t now = sg_wall_seconds();

    trial->look_at = now + RETRY_AFTER;
    if (sg_list_reservations(guard, &trial->address, SG_PEEK_RESERVATIONS, &list, NULL))
        return true;

    const struct sg_marker *marker = sg_find_trial(&list.markers, trial->key);
    bool is_withdrawn = trial->stage == SG_STAGE_WITHDRAWN;

    /* Someone has accepted the update, or another node has taken the trial over. */
    if (marker && (marker->state == SG_MARKED_ACCEPTED || !sg_is_own(&list, marker->nodes) ||
                   !sg_equal(marker->key, wanted.key)))
        return false;
    if (is_withdrawn ? !marker
                     : marker && marker->state == wanted.state && marker->until == wanted.until) {
        trial->look_at = trial->stage <= SG_STAGE_SOAKING ? now + LOOK_EVERY : now + SAVED_AFTER;
        return trial->stage <= SG_STAGE_SOAKING || now < trial->written_at + SAVED_AFTER;
    }
    write_marker(guard, trial, marker, NULL);
    if (trial->stage == SG_STAGE_PASSED)
        remove_earlier(guard, trial, &list.markers);
    return true;
}

static bool has_made_trial(struct slurmguard *guard, const struct sg_own_trials *own)
{
    struct sg_seen_trials seen = sg_seen_trials_load(guard);

    SG_EACH (trial, &seen)
        if (trial->is_own)
            return true;
    return own->count > 0;
}

static bool remove_own_markers(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_reservations list;
    struct sg_slurmd slurmd;

    if (!sg_find_own_node(guard, &slurmd))
        return sg_fail(error, "Slurm's configuration does not say which node this is");

    enum sg_answer answer =
        sg_list_reservations(guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, error);

    SG_EACH (marker, &list.markers) {
        if (marker->kind != SG_TRIAL_MARKER || !sg_is_own(&list, marker->nodes) ||
            marker->state == SG_MARKED_ACCEPTED)
            continue;
        if (marker->state == SG_MARKED_FAILED)
            sg_tell(guard, LOG_NOTICE, "%s", sg_describe_failed_trial(guard, "an update", marker));
        else if (answer == SG_ANSWER_DONE)
            answer = sg_remove_reservation(guard, list.address, marker->name, error);
    }
    return answer == SG_ANSWER_DONE;
}

void sg_withdraw_trials(struct slurmguard *guard)
{
    struct sg_own_trials trials = sg_own_trials_load(guard);
    struct sg_error error;

    if (!has_made_trial(guard, &trials))
        return;
    SG_EACH (trial, &trials) {
        sg_end_check(guard, trial);
        if (trial->stage == SG_STAGE_FAILED)
            publish(guard, trial);
    }
    if (!remove_own_markers(guard, &error) ||
        !sg_own_trials_save(guard, &(struct sg_own_trials){0}, &error))
        sg_tell(guard, LOG_WARNING,
                "the marker of a trial may be left; run slurmguard disable again later: %s",
                error.text);
}

static void tell(struct slurmguard *guard, const struct sg_settings *settings,
                 const struct sg_own_trial *trial)
{
    bool has_failed = trial->stage == SG_STAGE_FAILED;
    struct sg_seen_trial seen = sg_seen_trial_load(guard, trial->name);
    struct sg_notice notice = {.event = has_failed ? SG_EVENT_FAILED : SG_EVENT_TRIAL,
                               .unit = trial->name,
                               .text = sg_describe_own_trial(guard, trial),
                               .action = sg_kind_words[sg_kind_of(trial->name)]};

    /* This outlasts the note: for `status`, and for the trial of the next version. */
    if (trial->stage != SG_STAGE_SOAKING && sg_equal(seen.key, trial->key)) {
        seen.verdict = has_failed ? SG_HAS_FAILED : SG_HAS_PASSED;
        seen.detail = notice.text;
        seen.since = trial->since;
        seen.is_own = true;
        sg_seen_trial_save(guard, &seen, NULL);
    }
    sg_announce_notice(guard, &notice);
    if (has_failed)
        sg_notify(guard, settings, &notice);
}

bool sg_tend_trials(struct slurmguard *guard, const struct sg_settings *settings,
                    const struct sg_progress *progress, struct sg_wait *wait)
{
    struct sg_own_trials trials = sg_own_trials_load(guard), left = {0}, news = {0};

    SG_EACH (trial, &trials) {
        if (trial->stage == SG_STAGE_SOAKING && settings)
            soak(guard, settings, progress, trial, wait);

        sg_usec pause = sg_until_wall(trial->look_at);
        /* With a longer pause, the clock was set back. */
        bool is_left = (pause && pause <= LOOK_EVERY * SG_SEC) || publish(guard, trial);

        if (settings && trial->stage != trial->told && trial->stage >= SG_STAGE_SOAKING &&
            trial->stage != SG_STAGE_WITHDRAWN) {
            trial->told = trial->stage;
            SG_ADD(guard, &news, trial);
        }
        if (is_left)
            SG_ADD(guard, &left, trial);
        else
            sg_end_check(guard, trial);
    }
    SG_EACH (trial, &left)
        sg_wake_at(wait, sg_now() + sg_until_wall(trial->look_at));
    if (!sg_own_trials_save(guard, &left, NULL)) {
        wait->until = sg_now() + RETRY_AFTER * SG_SEC;
        return true;
    }
    SG_EACH (trial, &news) {
        sg_end_check(guard, trial);
        tell(guard, settings, trial);
    }
    return left.count > 0;
}
