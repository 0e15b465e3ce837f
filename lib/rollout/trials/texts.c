#include "rollout/trials/texts.h"

#include "state/kinds.h"

#define ACCEPT "to accept it, run: slurmguard accept %s"

struct sg_names sg_updates_of(struct slurmguard *guard, const struct sg_marker *trial)
{
    const char *name = sg_name_in_key(guard, trial->key);
    struct sg_names words = {0};

    SG_EACH (update, &trial->updates) {
        struct sg_names parts = sg_split(guard, *update, " ");

        sg_names_add(guard, &words, sg_join(guard, &parts, "="));
    }
    /* Release 1.2 has stored only the key. */
    if (words.count == 0)
        sg_names_add(guard, &words,
                     sg_kind_of(name) == SG_TASK ? sg_task_label(guard, name)
                                                 : sg_update_key(guard, trial->key));
    return words;
}

static const char *word_to_accept(struct slurmguard *guard, const struct sg_marker *trial)
{
    struct sg_names words = sg_updates_of(guard, trial);

    return words.count ? words.at[0] : "";
}

const char *sg_describe_failed_trial(struct slurmguard *guard, const char *subject,
                                     const struct sg_marker *marker)
{
    return sg_text(guard, "%s has failed its trial on %s; " ACCEPT, subject, marker->nodes,
                   word_to_accept(guard, marker));
}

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
                       marker->state == SG_MARKED_BEGUN ? "has not come back from it" : "is down",
                       word_to_accept(guard, marker));
    case SG_HAS_FAILED:
        return sg_describe_failed_trial(guard, subject, marker);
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
                              .due = trial->stage == SG_STAGE_SOAKING ? trial->until - SG_TRIAL_LIFE
                                                                      : 0,
                              .until = trial->until,
                              .state = trial->stage == SG_STAGE_SOAKING  ? SG_MARKED_SOAKING
                                       : trial->stage == SG_STAGE_PASSED ? SG_MARKED_PASSED
                                       : trial->stage == SG_STAGE_FAILED ? SG_MARKED_FAILED
                                                                         : SG_MARKED_BEGUN,
                              .updates = trial->updates};
}

const char *sg_describe_own_trial(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    struct sg_marker marker = sg_marker_of_trial(trial);
    char date[SG_DATE_MAX];

    if (trial->stage == SG_STAGE_FAILED)
        return sg_text(guard, "%s has failed its trial on this node: %.500s; " ACCEPT,
                       trial->subject, trial->failure, word_to_accept(guard, &marker));
    if (trial->stage == SG_STAGE_PASSED)
        return sg_text(guard, "%s has passed its trial on this node", trial->subject);
    return sg_text(guard, "%s is on trial on this node%s%s", trial->subject,
                   marker.due ? " until " : "", marker.due ? sg_date(marker.due, date) : "");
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
                 trial->name, sg_marker_states[sg_marker_of_trial(trial).state],
                 sg_describe_own_trial(guard, trial), trial->since, sg_marker_of_trial(trial).due});
    }
    SG_EACH (trial, &seen)
        if (trial->is_own && trial->verdict == SG_HAS_FAILED && !sg_names_has(&keys, trial->key) &&
            sg_wall_seconds() < trial->since + SG_PASSED_LIFE)
            show(guard, &list,
                 (struct slurmguard_trial){trial->name, sg_marker_states[SG_MARKED_FAILED],
                                           trial->detail, trial->since, 0});
    status->trials = list.at;
    status->trial_count = list.count;
}
