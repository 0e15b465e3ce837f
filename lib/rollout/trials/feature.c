/* Trials: with [maintenance] soak, one node takes each update first, and the others wait. */
#include "runner/feature.h"

#include "rollout/trials/admission.h"
#include "rollout/trials/own.h"
#include "rollout/trials/texts.h"

static bool expects(struct slurmguard *guard, const struct sg_request *request)
{
    enum sg_trial_verdict verdict = sg_seen_trial_load(guard, request->name).verdict;

    return !sg_settings(guard)->maintenance.has_trials || verdict <= SG_NEEDS_TRIAL ||
           verdict == SG_HAS_PASSED;
}

static bool admits(struct sg_run *run, struct sg_entry *entry)
{
    const char *name = entry->request.name;

    if (sg_trials_allow(run->guard, run->settings, &run->progress, name, SG_WHILE_WAITING,
                        &entry->own)) {
        entry->is_proven = sg_has_passed_trial(run->guard, run->settings, name);
        return true;
    }
    entry->own_ends_at = sg_expected_pass(run->guard, run->settings, name);
    return false;
}

static bool admits_closing(struct sg_run *run, const struct sg_draft *draft,
                           const struct sg_entry *entry, struct sg_wait *wait)
{
    return draft->is_for_later || sg_trials_allow(run->guard, run->settings, &run->progress,
                                                  entry->request.name, SG_BEFORE_CLOSING, wait);
}

static bool claim(struct sg_run *run, const struct sg_action *action, struct sg_wait *wait)
{
    return sg_trials_allow(run->guard, run->settings, &run->progress, action->name,
                           SG_BEFORE_EFFECT, wait);
}

static bool after_phase(struct sg_run *run, struct sg_error *error)
{
    return sg_follow_trials(run->guard, &run->progress, error);
}

static bool before_sleep(struct sg_run *run, struct sg_wait *wait)
{
    return sg_tend_trials(run->guard, run->settings->mistake ? NULL : run->settings, &run->progress,
                          wait);
}

/* Whether soak and soak_check can do what they are for. */
static void check(struct sg_checkup *checkup)
{
    const struct sg_settings *settings = checkup->settings;
    const char *file = checkup->guard->config_file;
    bool has_check = *settings->maintenance.soak_check;

    if (has_check && !settings->maintenance.has_trials)
        sg_note(checkup, "soak", file, "Set soak in [maintenance], such as soak = 1d.",
                "soak_check never runs, and every node takes an update at once, because soak is "
                "not set.");
    else if (has_check && settings->maintenance.soak == 0)
        sg_note(checkup, "soak", file, "Give soak the time that a few jobs take.",
                "With soak = 0, soak_check runs before any job has tried the update.");
    else if (settings->maintenance.has_trials &&
             settings->maintenance.soak > settings->overdue_after &&
             settings->overdue_action == SG_OVERDUE_WARN)
        sg_note(checkup, "soak", file, "Make overdue_after longer than soak.",
                "Each update becomes overdue while it is on trial, because soak is longer than "
                "overdue_after.");
}

const struct sg_feature sg_trials_feature = {
    .expects = expects,
    .admits = admits,
    .admits_closing = admits_closing,
    .claim = claim,
    .after_phase = after_phase,
    .before_sleep = before_sleep,
    .add_to_status = sg_gather_trials,
    .check = check,
    .withdraw = sg_withdraw_trials,
};
