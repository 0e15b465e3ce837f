/* Trials: with [maintenance] soak, one node takes each update first, and the others wait. */
#include "runner/feature.h"

#include "rollout/trials/admission.h"
#include "rollout/trials/own.h"
#include "rollout/trials/texts.h"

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

static bool admits_closing(struct sg_run *run, const struct sg_entry *entry, struct sg_wait *wait)
{
    return sg_trials_allow(run->guard, run->settings, &run->progress, entry->request.name,
                           SG_BEFORE_CLOSING, wait);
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

const struct sg_feature sg_trials_feature = {
    .admits = admits,
    .admits_closing = admits_closing,
    .claim = claim,
    .after_phase = after_phase,
    .before_sleep = before_sleep,
    .withdraw = sg_withdraw_trials,
    .add_to_status = sg_gather_trials,
};
