#include "rollout/trials/own.h"

#include <syslog.h>

#include "runner/announce.h"
#include "runner/recovery.h"
#include "slurm/slurmd.h"
#include "state/store.h"
#include "systemd/daemons.h"

/* Seconds. A controller that crashes forgets what it has not saved, which takes it up to six. */
#define SAVED_AFTER 8
#define LONGEST_SOAK (1000 * SG_DAY)

#define FAILED_SOAK "it has not passed its trial: "
#define NO_OUTCOME "it was cancelled, or its record was lost"

static const char *const stages[] = {"claimed", "working", "done",      "soaking",
                                     "passed",  "failed",  "withdrawn", NULL};

struct own_file {
    struct sg_own_trials trials;
};

// clang-format off
static const struct sg_schema version_schema = SG_SCHEMA(1, sg_tried_version,
    SG_MEMBER(sg_tried_version, SG_STRING, marker_key),
    SG_MEMBER(sg_tried_version, SG_NAMES, updates));

static const struct sg_schema trial_schema = SG_SCHEMA(1, sg_own_trial,
    SG_MEMBER(sg_own_trial, SG_STRING, name),
    SG_MEMBER(sg_own_trial, SG_STRING, marker_key),
    SG_MEMBER(sg_own_trial, SG_STRING, subject),
    SG_LIST_MEMBER(sg_own_trial, versions, &version_schema),
    SG_WORD_MEMBER(sg_own_trial, stage, stages),
    SG_WORD_MEMBER(sg_own_trial, told, stages),
    SG_MEMBER(sg_own_trial, SG_STRING, failure),
    SG_MEMBER(sg_own_trial, SG_NUMBER, soak),
    SG_MEMBER(sg_own_trial, SG_NUMBER, since),
    SG_MEMBER(sg_own_trial, SG_NUMBER, until),
    SG_MEMBER(sg_own_trial, SG_NUMBER, plan),
    SG_MEMBER(sg_own_trial, SG_NUMBER, action_id),
    SG_MEMBER(sg_own_trial, SG_NAMES, changes),
    SG_MEMBER(sg_own_trial, SG_STRING, boot_id),
    SG_MEMBER(sg_own_trial, SG_BOOL, was_drained),
    SG_MEMBER(sg_own_trial, SG_BOOL, must_close),
    SG_MEMBER(sg_own_trial, SG_NUMBER, written_at),
    SG_MEMBER(sg_own_trial, SG_NUMBER, look_at),
    SG_MEMBER(sg_own_trial, SG_NUMBER, unwell_since),
    SG_MEMBER(sg_own_trial, SG_STRING, address.node),
    SG_MEMBER(sg_own_trial, SG_STRING, address.host),
    SG_MEMBER(sg_own_trial, SG_STRING, address.conf),
    SG_MEMBER(sg_own_trial, SG_STRING, address.library_path),
    SG_MEMBER(sg_own_trial, SG_NUMBER, address.port));

static const struct sg_schema file_schema = SG_SCHEMA(1, own_file,
    SG_LIST_MEMBER(own_file, trials, &trial_schema));
// clang-format on

struct sg_own_trials sg_own_trials_load(struct slurmguard *guard)
{
    struct own_file file;

    sg_load(guard, sg_state_path(guard, "on-trial"), &file_schema, &file);
    /* Release 1.2 has one marker. */
    SG_EACH (trial, &file.trials)
        if (trial->versions.count == 0)
            SG_ADD(guard, &trial->versions,
                   &(struct sg_tried_version){.marker_key = trial->marker_key});
    return file.trials;
}

bool sg_own_trials_save(struct slurmguard *guard, const struct sg_own_trials *trials,
                        struct sg_error *error)
{
    struct own_file file = {*trials};

    return sg_save(guard, sg_state_path(guard, "on-trial"), &file_schema,
                   trials->count ? &file : NULL, error);
}

static struct sg_marker marker_of(const struct sg_own_trial *trial,
                                  const struct sg_tried_version *version)
{
    static const enum sg_marker_state states[] = {
        SG_MARKED_BEGUN,  SG_MARKED_BEGUN,  SG_MARKED_BEGUN,    SG_MARKED_SOAKING,
        SG_MARKED_PASSED, SG_MARKED_FAILED, SG_MARKED_WITHDRAWN};
    int64_t due = trial->stage == SG_STAGE_SOAKING ? trial->until - SG_TRIAL_LIFE : 0;

    /* A stateless node learns from this how long an order wants it to soak. */
    if (trial->stage < SG_STAGE_SOAKING && trial->soak)
        due = trial->since + trial->soak;
    return (struct sg_marker){.kind = SG_TRIAL_MARKER,
                              .key = version->marker_key,
                              .state = states[trial->stage],
                              .nodes = trial->address.node,
                              .since = trial->since,
                              .due = due,
                              .until = trial->until,
                              .updates = version->updates};
}

static const char *name_verdicts(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    struct sg_markers markers = {0};
    struct sg_marker first = marker_of(trial, trial->versions.at);

    SG_EACH (version, &trial->versions) {
        struct sg_marker marker = marker_of(trial, version);

        SG_ADD(guard, &markers, &marker);
    }
    return sg_name_verdicts(guard, &markers, &first);
}

static const char *describe(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    struct sg_marker marker = marker_of(trial, trial->versions.at);
    char date[SG_DATE_MAX];

    if (trial->stage == SG_STAGE_FAILED)
        return sg_text(guard, "%s has failed its trial on this node: %.500s; %s", trial->subject,
                       trial->failure, name_verdicts(guard, trial));
    if (trial->stage == SG_STAGE_PASSED)
        return sg_text(guard, "%s has passed its trial on this node", trial->subject);
    return sg_text(guard, "%s is on trial on this node%s%s", trial->subject,
                   marker.due ? " until " : "", marker.due ? sg_date(marker.due, date) : "");
}

static void enter(struct sg_own_trial *trial, enum sg_trial_stage stage)
{
    int64_t now = sg_wall_seconds();

    trial->stage = stage;
    trial->look_at = 0;
    trial->written_at = now;
    if (stage != SG_STAGE_PASSED)
        trial->since = now;
    trial->until = now + (stage == SG_STAGE_PASSED || stage == SG_STAGE_WITHDRAWN ? SG_PASSED_LIFE
                                                                                  : SG_TRIAL_LIFE);
}

static void fail(struct sg_own_trial *trial, const char *cause)
{
    enter(trial, SG_STAGE_FAILED);
    trial->failure = cause;
}

bool sg_begin_trial(struct slurmguard *guard, struct sg_own_trial *trial, struct sg_wait *wait)
{
    struct sg_own_trials stored = sg_own_trials_load(guard), trials = {0};

    enter(trial, SG_STAGE_CLAIMED);
    trial->marker_key = trial->versions.at[0].marker_key;
    SG_EACH (other, &stored)
        if (!sg_equal(other->marker_key, trial->marker_key))
            SG_ADD(guard, &trials, other);
    SG_ADD(guard, &trials, trial);
    /* First, since a marker whose answer is lost must be withdrawn too. */
    if (!sg_own_trials_save(guard, &trials, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    SG_EACH (version, &trial->versions) {
        struct sg_marker marker = marker_of(trial, version);
        enum sg_answer answer = sg_make_marker(guard, &trial->address, &marker, &wait->cause);

        if (answer == SG_ANSWER_TAKEN)
            return sg_wait_for(wait, SG_TRIAL, "another node has begun to try %s", trial->subject);
        if (answer != SG_ANSWER_DONE)
            return sg_blocked(wait, SG_DOUBT);
    }
    return true;
}

/* What shares the fence with a version may be part of it, so any failure there counts. */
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
    if (own && trial->stage != SG_STAGE_DONE) {
        trial->action_id = own->id;
        trial->changes = own->changes;
        trial->stage = own->state == SG_PLANNED || own->state == SG_NOT_MADE ? SG_STAGE_CLAIMED
                       : own->state == SG_DONE                               ? SG_STAGE_DONE
                                                                             : SG_STAGE_WORKING;
    }
    if (failed && trial->stage != SG_STAGE_CLAIMED) {
        fail(trial, failed->detail);
        trial->must_close =
            failed->state != SG_GIVEN_UP && (failed != own || own->state != SG_RUN_FAILED);
        return;
    }
    if (progress->phase > SG_WAITING && progress->phase < SG_OPENING &&
        !(own && own->state == SG_NOT_MADE))
        return;
    if (trial->stage == SG_STAGE_WORKING)
        fail(trial, NO_OUTCOME);
    else
        enter(trial, trial->stage == SG_STAGE_DONE ? SG_STAGE_SOAKING : SG_STAGE_WITHDRAWN);
}

static bool is_rejected(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    struct sg_names rejected = sg_rejected_updates(guard);

    SG_EACH (version, &trial->versions) {
        struct sg_marker marker = marker_of(trial, version);

        if (sg_is_of_any(guard, &marker, &rejected))
            return true;
    }
    return false;
}

/* Its action is back in the plan as one that has failed. */
static struct sg_action failed_action(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    const char *failure =
        sg_text(guard, FAILED_SOAK "%.300s; %s", trial->failure, name_verdicts(guard, trial));

    return (struct sg_action){.kind = sg_kind_of(trial->name),
                              .name = trial->name,
                              .id = trial->action_id,
                              .state = SG_RUN_FAILED,
                              .failures = 1,
                              .detail = failure,
                              .failure = failure,
                              .changes = trial->changes};
}

static bool is_closed_by_trial(const struct sg_action *action)
{
    return action && action->state == SG_RUN_FAILED && sg_starts_with(action->failure, FAILED_SOAK);
}

/* Whether the plan has a failure that waits for a verdict, or one that `cancel` has settled. */
static bool is_up_to_administrator(const struct sg_progress *progress)
{
    SG_EACH (action, &progress->plan)
        if (is_closed_by_trial(action) || action->state == SG_CANCELLED)
            return true;
    return false;
}

/* Versions that have failed together are settled by the rejection of any one. */
static bool is_any_rejected(struct slurmguard *guard, const struct sg_own_trials *trials)
{
    SG_EACH (trial, trials)
        if (is_rejected(guard, trial))
            return true;
    return false;
}

bool sg_follow_trials(struct sg_run *run, struct sg_error *error)
{
    struct sg_progress *progress = &run->progress;
    struct sg_own_trials trials = sg_own_trials_load(run->guard);
    bool is_in_maintenance = progress->fence.is_for_maintenance && progress->phase > SG_CLOSING &&
                             progress->phase < SG_OPENING;
    const struct sg_action *reboot = sg_find_unfinished(&progress->plan, SG_REBOOT_NAME);

    SG_EACH (trial, &trials) {
        /* The node has only the baseline of its latest maintenance. */
        if (is_in_maintenance)
            trial->plan = progress->since;
        if (is_in_maintenance && trial->stage == SG_STAGE_CLAIMED)
            trial->was_drained = progress->before.drained;
        if (trial->stage < SG_STAGE_SOAKING || (reboot && reboot->state == SG_UNVERIFIED))
            trial->boot_id = progress->boot_id;
        if (trial->stage < SG_STAGE_SOAKING)
            follow_plan(trial, progress);
        if (trial->must_close &&
            (is_up_to_administrator(progress) || is_any_rejected(run->guard, &trials)))
            trial->must_close = false;
        /* The node has recovered, but no job is to run on a version that has failed. */
        if (trial->must_close && progress->phase == SG_OPENING && run->driver != SG_CLEANUP &&
            progress->fence.is_for_maintenance && !sg_find_unfinished(&progress->plan, NULL)) {
            struct sg_action action = failed_action(run->guard, trial);

            SG_ADD(run->guard, &progress->plan, &action);
            progress->phase = SG_FAILED;
        }
    }
    return !trials.count || sg_own_trials_save(run->guard, &trials, error);
}

/* It takes no slot, so the others go on. */
static bool close_node(struct sg_run *run, const struct sg_own_trial *trial)
{
    struct sg_progress *progress = &run->progress;
    struct sg_action action = failed_action(run->guard, trial);
    struct sg_daemons running = {0};

    sg_running_slurmds(run->guard, &running, NULL);
    *progress = (struct sg_progress){
        .phase = SG_FAILED,
        .boot_id = progress->boot_id,
        /* It opens only when it is as well as before that plan. */
        .since = trial->plan ? trial->plan : sg_wall_seconds(),
        .planned_at = sg_now(),
        .acted_at = sg_now(),
        .has_failed = true,
        .slurmd = running.count ? running.at[0].unit : "slurmd.service",
        .address = trial->address,
        /* Whether it stays so is for the site to say. */
        .before = {.down = true, .drained = true, .reason = ""},
        .fence = {.may_exist = true,
                  .is_for_maintenance = true,
                  .length = run->settings->maintenance.timeout},
        .gap = progress->gap ? SG_GAP_UNWANTED : SG_NO_GAP,
    };
    run->fence = (struct sg_fence_watch){0};
    SG_ADD(run->guard, &progress->plan, &action);
    return sg_progress_store(run->guard, progress, NULL);
}

/* As `cancel` does. */
static void open_node(struct sg_run *run, const struct sg_own_trial *trial, struct sg_wait *wait)
{
    struct sg_action *action = sg_find_unfinished(&run->progress.plan, trial->name);

    if (!is_closed_by_trial(action))
        return;
    action->state = SG_ENDED;
    action->failures = 0;
    if (sg_progress_store(run->guard, &run->progress, NULL))
        sg_wake_at(wait, sg_now());
}

/* A boot may hide a hang, a crash or a drain. Power saving only pauses the soak. */
static void note_boot(struct sg_run *run, struct sg_own_trial *trial)
{
    struct sg_power_saving power = {0};
    int64_t soaked = trial->look_at - SG_LOOK_SECONDS - trial->since;

    sg_ask(run->guard, &trial->address, SG_ASK_POWER_SAVING, NULL, &power, NULL);
    enter(trial, SG_STAGE_SOAKING);
    if (power.may_power_down_idle && soaked > 0)
        trial->since -= soaked;
    trial->told = SG_STAGE_DONE;
    trial->unwell_since = 0;
}

static void soak(struct sg_run *run, struct sg_own_trial *trial, struct sg_wait *wait)
{
    /* Release 1.2 has stored none. */
    if (*trial->boot_id && !sg_equal(trial->boot_id, run->progress.boot_id))
        note_boot(run, trial);
    trial->boot_id = run->progress.boot_id;

    int64_t length = (int64_t)(sg_min(run->settings->maintenance.soak, LONGEST_SOAK) / SG_SEC);
    int64_t due = trial->since + (trial->soak ? trial->soak : length), now = sg_wall_seconds();
    struct sg_error cause;

    if (trial->until != due + SG_TRIAL_LIFE)
        trial->look_at = 0;
    trial->until = due + SG_TRIAL_LIFE;
    if (run->progress.phase == SG_FAILED) {
        fail(trial, "a later action has failed on this node");
        trial->must_close = !is_up_to_administrator(&run->progress);
        return;
    }
    if (run->progress.phase != SG_WAITING)
        return;

    enum sg_condition condition = sg_check_trial(run, trial, now >= due, &cause);
    const char *loss = condition == SG_WELL ? sg_find_loss(run->guard, trial) : NULL;

    if (loss) {
        fail(trial, loss);
    } else if (condition == SG_WELL) {
        enter(trial, SG_STAGE_PASSED);
    } else if (condition == SG_BROKEN) {
        fail(trial, sg_copy(run->guard, cause.text));
        trial->must_close = true;
    } else {
        sg_wake_at(wait, sg_now() + (now < due ? sg_until_wall(due)
                                               : SG_SEC / 2 + (sg_usec)(now - due) * SG_SEC / 8));
    }
}

/* Whether someone has accepted each of its versions, or another node has taken them over. */
static bool is_decided_elsewhere(struct slurmguard *guard, const struct sg_known_trials *known,
                                 const struct sg_own_trial *trial)
{
    SG_EACH (version, &trial->versions) {
        const struct sg_marker *marker =
            sg_find_trial(&known->markers, sg_version_key(guard, version->marker_key));

        if (!marker || marker->state == SG_MARKED_FAILED ||
            (marker->state != SG_MARKED_ACCEPTED && sg_equal(marker->key, version->marker_key)))
            return false;
    }
    return true;
}

struct sg_markers sg_own_markers(struct slurmguard *guard, const struct sg_own_trials *trials)
{
    struct sg_markers markers = {0};

    SG_EACH (trial, trials) {
        SG_EACH (version, &trial->versions) {
            struct sg_marker marker = marker_of(trial, version);

            if (trial->stage != SG_STAGE_CLAIMED)
                SG_ADD(guard, &markers, &marker);
        }
    }
    return markers;
}

/* Makes its markers say how it stands. False when there is nothing more to do for the trial. */
static bool publish(struct slurmguard *guard, struct sg_own_trial *trial, bool is_closed)
{
    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_markers own = sg_own_markers(guard, &(struct sg_own_trials){.count = 1, .at = trial});

    if (!sg_exchange_trials(guard, &trial->address, &known, &own))
        trial->written_at = sg_wall_seconds();
    trial->look_at = sg_wall_seconds() + SG_LOOK_SECONDS;
    if (!known.is_current || !sg_known_trials_save(guard, &known, NULL))
        return true;
    if (trial->stage >= SG_STAGE_SOAKING && is_decided_elsewhere(guard, &known, trial))
        return false;

    const struct sg_marker *first = sg_find_trial(&known.markers, trial->marker_key);

    trial->must_close &= first && first->state == SG_MARKED_FAILED;
    return trial->stage <= SG_STAGE_SOAKING || trial->must_close ||
           (trial->stage == SG_STAGE_FAILED && is_closed) ||
           sg_wall_seconds() < trial->written_at + SAVED_AFTER;
}

static bool has_record(const struct sg_own_trials *trials, const struct sg_marker *marker)
{
    SG_EACH (trial, trials)
        SG_EACH (version, &trial->versions)
            if (sg_equal(version->marker_key, marker->key))
                return true;
    return false;
}

/* The node no longer has those versions, so it can say nothing of them. */
static bool is_undone(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    struct sg_fresh_boot fresh;

    return sg_kind_of(trial->name) == SG_PACKAGES && sg_load_fresh_boot(guard, &fresh) &&
           (fresh.upgraded.count || trial->stage == SG_STAGE_SOAKING);
}

/* A boot completes a reboot, and cuts anything else. */
static bool is_known_to_be_made(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    return trial->stage == SG_STAGE_SOAKING ||
           (sg_kind_of(trial->name) == SG_REBOOT &&
            sg_wall_time_of(sg_booted_at(guard)) >= trial->since);
}

/* A stateless node has only the markers. Another node may also have put back an old one. */
static void pick_up(struct slurmguard *guard, struct sg_own_trials *trials)
{
    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_slurmd slurmd;

    SG_EACH (marker, &known.markers) {
        if (!sg_is_own_trial(&known, marker) || has_record(trials, marker) ||
            !sg_find_own_node(guard, &slurmd))
            continue;

        struct sg_own_trial trial = {
            .name = sg_name_in_key(guard, marker->key),
            .marker_key = marker->key,
            .subject = sg_subject_of_trial(guard, marker),
            .stage = marker->state == SG_MARKED_SOAKING ? SG_STAGE_SOAKING : SG_STAGE_DONE,
            .boot_id = "an earlier boot",
            .soak = marker->due > marker->since ? marker->due - marker->since : 0,
            .since = marker->since,
            .until = marker->until,
            .address = slurmd.address};

        SG_ADD(guard, &trial.versions, (&(struct sg_tried_version){marker->key, marker->updates}));
        if (is_undone(guard, &trial))
            enter(&trial, SG_STAGE_WITHDRAWN);
        else if (!is_known_to_be_made(guard, &trial))
            fail(&trial, NO_OUTCOME);
        SG_ADD(guard, trials, &trial);
    }
}

static void tell(struct sg_run *run, const struct sg_own_trial *trial)
{
    bool has_failed = trial->stage == SG_STAGE_FAILED;
    struct sg_notice notice = {.event = has_failed ? SG_EVENT_FAILED : SG_EVENT_TRIAL,
                               .unit = trial->name,
                               .text = describe(run->guard, trial),
                               .action = sg_kind_words[sg_kind_of(trial->name)]};

    sg_end_check(run->guard, trial);
    sg_announce_notice(run->guard, &notice);
    if (has_failed)
        sg_notify(run->guard, run->settings, &notice);
}

bool sg_tend_trials(struct sg_run *run, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_own_trials trials = sg_own_trials_load(guard), left = {0}, news = {0};
    bool has_settings = !run->settings->mistake;

    pick_up(guard, &trials);
    SG_EACH (trial, &trials) {
        /* The node is going back, so the rest of the soak would show nothing. */
        if (trial->stage == SG_STAGE_SOAKING && is_rejected(guard, trial))
            enter(trial, SG_STAGE_WITHDRAWN);
        if (trial->stage == SG_STAGE_SOAKING && has_settings)
            soak(run, trial, wait);
        if (trial->must_close && run->progress.phase == SG_WAITING && close_node(run, trial)) {
            trial->must_close = false;
            sg_wake_at(wait, sg_now());
        }
        /* Sooner than the other nodes would, whose change this node would undo. */
        if (trial->stage == SG_STAGE_FAILED &&
            trial->until < sg_wall_seconds() + SG_TRIAL_LIFE * 2 / 3)
            trial->until = sg_wall_seconds() + SG_TRIAL_LIFE;

        sg_usec pause = sg_until_wall(trial->look_at);
        /* With a longer pause, the clock was set back. */
        bool is_left = (pause && pause <= SG_LOOK_SECONDS * SG_SEC) ||
                       publish(guard, trial, run->progress.fence.may_exist);

        if (has_settings && trial->stage != trial->told && trial->stage >= SG_STAGE_SOAKING &&
            trial->stage != SG_STAGE_WITHDRAWN) {
            trial->told = trial->stage;
            SG_ADD(guard, &news, trial);
        }
        if (is_left) {
            SG_ADD(guard, &left, trial);
            sg_wake_at(wait, sg_now() + sg_until_wall(trial->look_at));
        } else {
            sg_end_check(guard, trial);
            open_node(run, trial, wait);
        }
    }
    if (!sg_own_trials_save(guard, &left, NULL)) {
        wait->until = sg_now() + SG_LOOK_SECONDS * SG_SEC;
        return true;
    }
    SG_EACH (trial, &news)
        tell(run, trial);
    return left.count > 0;
}

/* The markers go, but for a failure. */
static bool withdraw_markers(struct slurmguard *guard, const struct sg_address *address,
                             struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_PEEK_RESERVATIONS, &list, error);

    SG_EACH (marker, &list.markers) {
        if (marker->kind != SG_TRIAL_MARKER || !sg_is_own(&list, marker->nodes) || answer ||
            marker->state == SG_MARKED_ACCEPTED)
            continue;
        if (marker->state == SG_MARKED_FAILED)
            sg_tell(guard, LOG_NOTICE, "%s", sg_describe_failure(guard, &list.markers, marker));
        else
            answer = sg_remove_reservation(guard, address, marker->name, error);
    }
    return answer == SG_ANSWER_DONE;
}

void sg_withdraw_trials(struct slurmguard *guard)
{
    struct sg_own_trials trials = sg_own_trials_load(guard);
    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_error error = {"Slurm's configuration does not say which node this is"};
    struct sg_slurmd slurmd;

    if (trials.count == 0 && known.markers.count == 0)
        return;
    SG_EACH (trial, &trials) {
        sg_end_check(guard, trial);
        if (trial->stage == SG_STAGE_FAILED)
            publish(guard, trial, false);
    }
    if (!sg_find_own_node(guard, &slurmd) || !withdraw_markers(guard, &slurmd.address, &error) ||
        !sg_known_trials_save(guard, &(struct sg_known_trials){0}, &error) ||
        !sg_own_trials_save(guard, &(struct sg_own_trials){0}, &error))
        sg_tell(guard, LOG_WARNING,
                "the marker of a trial may be left; run slurmguard disable again later: %s",
                error.text);
}

struct shown SG_LIST_OF(const struct slurmguard_trial *);

static void show(struct slurmguard *guard, struct shown *shown, const struct sg_marker *marker,
                 const char *detail)
{
    struct slurmguard_trial *one = sg_allocate(guard, sizeof(*one));

    if (!one)
        return;
    *one = (struct slurmguard_trial){
        sg_name_in_key(guard, marker->key), sg_marker_states[marker->state], sg_line(guard, detail),
        marker->since, marker->state == SG_MARKED_SOAKING ? marker->due : 0};
    SG_ADD(guard, shown, &one);
}

void sg_gather_trials(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct sg_own_trials trials = sg_own_trials_load(guard);
    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_names rejected = sg_rejected_updates(guard);
    struct shown shown = {0};

    SG_EACH (trial, &trials) {
        struct sg_marker marker = marker_of(trial, trial->versions.at);

        if (trial->stage != SG_STAGE_PASSED && trial->stage != SG_STAGE_WITHDRAWN)
            show(guard, &shown, &marker, describe(guard, trial));
    }
    SG_EACH (marker, &known.markers)
        if (marker->state == SG_MARKED_FAILED && sg_equal(marker->nodes, known.node) &&
            !has_record(&trials, marker) && !sg_is_superseded(guard, &known.markers, marker) &&
            !sg_is_of_any(guard, marker, &rejected) &&
            !sg_is_failure_excused(guard, &known.markers, marker, &rejected))
            show(guard, &shown, marker, sg_describe_failure(guard, &known.markers, marker));
    status->trials = shown.at;
    status->trial_count = shown.count;
}
