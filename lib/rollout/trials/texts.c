#include "rollout/trials/texts.h"

#include "base/clock.h"

#define ACCEPT "to accept it, run: scontrol update ReservationName=slurmguard.trial.%s Duration=1"

const char *sg_describe_trial(struct slurmguard *guard, const char *subject,
                              const struct sg_marker *marker, const struct sg_seen_trial *seen)
{
    char date[SG_DATE_MAX];

    switch (seen->verdict) {
    case SG_TRIAL_UNKNOWN:
        return sg_text(guard, "the controller does not say whether %s has been tried", subject);
    case SG_UNDER_TRIAL:
        if (!marker)
            return sg_text(guard, "%s needs a trial, which a drained or down node cannot give it",
                           subject);
        return sg_text(guard, "%s is on trial on %s%s%s", subject, marker->nodes,
                       seen->due ? " until " : "", seen->due ? sg_date(seen->due, date) : "");
    case SG_NODE_IS_LOST:
        return sg_text(guard, "%s is on trial on %s, which %s; " ACCEPT, subject, marker->nodes,
                       marker->state == SG_TRIAL_BEGUN ? "has not come back from it" : "is down",
                       marker->key);
    case SG_HAS_FAILED:
        return sg_text(guard, "%s has failed its trial on %s; " ACCEPT, subject, marker->nodes,
                       marker->key);
    default:
        return "";
    }
}

struct sg_marker sg_marker_of_trial(const struct sg_own_trial *trial)
{
    return (struct sg_marker){.kind = SG_TRIAL_MARKER,
                              .key = trial->marker_key,
                              .nodes = trial->address.node,
                              .since = trial->since,
                              .until = trial->until,
                              .state = trial->stage == SG_STAGE_SOAKING  ? SG_TRIAL_SOAKING
                                       : trial->stage == SG_STAGE_PASSED ? SG_TRIAL_PASSED
                                       : trial->stage == SG_STAGE_FAILED ? SG_TRIAL_FAILED
                                                                         : SG_TRIAL_BEGUN,
                              .comment = trial->address.node};
}

static int64_t end_of(const struct sg_own_trial *trial)
{
    struct sg_marker marker = sg_marker_of_trial(trial);

    return trial->stage == SG_STAGE_SOAKING ? sg_trial_end(&marker) : 0;
}

const char *sg_describe_own_trial(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    char date[SG_DATE_MAX];

    if (trial->stage == SG_STAGE_FAILED)
        return sg_text(guard, "%s has failed its trial on this node: %.500s; " ACCEPT,
                       trial->subject, trial->failure, trial->marker_key);
    if (trial->stage == SG_STAGE_PASSED)
        return sg_text(guard, "%s has passed its trial on this node", trial->subject);
    return sg_text(guard, "%s is on trial on this node%s%s", trial->subject,
                   end_of(trial) ? " until " : "",
                   end_of(trial) ? sg_date(end_of(trial), date) : "");
}

struct shown SG_LIST_OF(const struct slurmguard_trial *);

static void show(struct slurmguard *guard, struct shown *list, struct slurmguard_trial given)
{
    struct slurmguard_trial *trial = sg_allocate(guard, sizeof(*trial));

    if (!trial)
        return;
    *trial = given;
    trial->detail = sg_line(guard, given.detail);
    SG_ADD(guard, list, &trial);
}

void sg_gather_trials(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct sg_own_trials own = sg_own_trials_load(guard);
    struct sg_seen_trials seen = sg_seen_trials_load(guard);
    struct sg_names keys = {0};
    struct shown list = {0};

    SG_EACH (trial, &own) {
        if (trial->stage == SG_STAGE_PASSED || trial->stage == SG_STAGE_WITHDRAWN)
            continue;
        sg_names_add(guard, &keys, trial->key);
        show(guard, &list,
             (struct slurmguard_trial){
                 trial->name, sg_trial_states[sg_marker_of_trial(trial).state],
                 sg_describe_own_trial(guard, trial), trial->since, end_of(trial)});
    }
    SG_EACH (trial, &seen)
        if (trial->is_own && trial->verdict == SG_HAS_FAILED && !sg_names_has(&keys, trial->key) &&
            sg_wall_seconds() < trial->since + SG_PASSED_LIFE)
            show(guard, &list,
                 (struct slurmguard_trial){trial->name, sg_trial_states[SG_TRIAL_FAILED],
                                           trial->detail, trial->since, 0});
    status->trials = list.at;
    status->trial_count = list.count;
}
