/* The trials of the whole cluster, for `fleet` and `accept`. */
#include "rollout/trials/trial.h"

struct trials SG_LIST_OF(const struct sg_marker *);

/* It is a new marker, since the trial's node may be changing the old one. */
static enum sg_answer mark_accepted(struct slurmguard *guard, const struct sg_reservations *list,
                                    const struct sg_marker *trial, struct sg_error *error)
{
    struct sg_marker next = *trial;

    next.key = sg_next_trial_key(guard, trial);
    next.state = SG_MARKED_ACCEPTED;
    next.nodes = *trial->nodes ? trial->nodes : "unknown";
    next.since = list->now;
    next.due = 0;
    next.until = list->now + SG_PASSED_LIFE;

    enum sg_answer answer = sg_make_marker(guard, list->address, &next, error);

    if (answer == SG_ANSWER_DONE)
        sg_remove_reservation(guard, list->address, trial->name, NULL);
    return answer;
}

/* The latest of each update. Failures come first, since `fleet` shows only a few. */
static struct trials find_unpassed(struct slurmguard *guard, const struct sg_markers *markers)
{
    static const enum sg_marker_state states[] = {SG_MARKED_FAILED, SG_MARKED_UNKNOWN,
                                                  SG_MARKED_BEGUN, SG_MARKED_SOAKING};
    struct trials found = {0};

    for (size_t i = 0; i < SG_COUNT(states); i++)
        SG_EACH (marker, markers)
            if (marker->state == states[i] &&
                marker == sg_find_trial(markers, sg_version_key(guard, marker->key)))
                SG_ADD(guard, &found, &marker);
    return found;
}

/* It names an update only if there is no doubt which one is bad. */
static const char *advise(struct slurmguard *guard, const struct trials *failed)
{
    bool is_alone = failed->count == 1;
    struct sg_names updates = sg_updates_of(guard, failed->at[0]);
    const char *update = is_alone && updates.count ? updates.at[0] : "UPDATE";
    const char *accept =
        sg_text(guard, "to settle a failed trial, run slurmguard accept %s", update);

    return is_alone && sg_keeps_kernel(failed->at[0])
               ? accept
               : sg_text(guard, "%s or slurmguard reject %s", accept, update);
}

void sg_show_trials(struct slurmguard *guard, const struct sg_reservations *list,
                    struct slurmguard_fleet *fleet)
{
    struct trials trials = find_unpassed(guard, &list->markers), failed = {0};
    struct SG_LIST_OF(const struct slurmguard_marker *) shown = {0};
    struct slurmguard_marker *one = sg_allocate(guard, trials.count * sizeof(*one));
    struct sg_names rejected = {0};

    SG_EACH (marker, &list->markers) {
        struct sg_names updates = sg_updates_in(guard, marker);

        if (marker->state == SG_MARKED_REJECTED)
            sg_names_add_all(guard, &rejected, &updates);
    }
    for (size_t i = 0; one && i < trials.count; i++, one++) {
        const struct sg_marker *trial = trials.at[i];
        struct sg_names updates = sg_updates_of(guard, trial);

        if (sg_is_superseded(guard, &list->markers, trial) ||
            sg_is_of_any(guard, trial, &rejected) ||
            sg_is_failure_excused(guard, &list->markers, trial, &rejected))
            continue;
        *one = (struct slurmguard_marker){.nodes = trial->nodes,
                                          .detail = sg_text(guard, "%s: %s",
                                                            sg_name_in_key(guard, trial->key),
                                                            sg_marker_states[trial->state]),
                                          .since = trial->since,
                                          .until = trial->due,
                                          .update_count = updates.count,
                                          .updates = updates.at};
        SG_ADD(guard, &shown, &one);
        if (trial->state == SG_MARKED_FAILED)
            SG_ADD(guard, &failed, &trial);
    }
    fleet->advice = failed.count ? advise(guard, &failed) : NULL;
    fleet->trials = shown.at;
    fleet->trial_count = shown.count;
}

enum sg_answer sg_accept_trial(struct slurmguard *guard, const struct sg_reservations *list,
                               const char *update, struct sg_names *accepted,
                               struct sg_error *error)
{
    struct trials trials = find_unpassed(guard, &list->markers);
    enum sg_answer answer = SG_ANSWER_DONE;
    bool has_failed = false;

    SG_EACH (trial, &trials) {
        struct sg_names updates = sg_updates_of(guard, *trial);

        if (answer != SG_ANSWER_DONE || (!sg_names_has(&updates, update) &&
                                         !sg_equal(sg_version_key(guard, (*trial)->key), update)))
            continue;
        /* Whoever accepts a failure does not mean a newer command that is still on trial. */
        if (has_failed && (*trial)->state != SG_MARKED_FAILED)
            break;
        has_failed = (*trial)->state == SG_MARKED_FAILED;
        answer = mark_accepted(guard, list, *trial, error);
        if (answer == SG_ANSWER_DONE)
            sg_names_add_all(guard, accepted, &updates);
    }
    return answer;
}
