/* The trials of the whole cluster, for `fleet` and `accept`. */
#include "rollout/trials/trial.h"

#include "runner/announce.h"
#include "slurm/slurmd.h"

/* The trial's node, or another, may write at the same moment. */
#define TRIES 3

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

void sg_show_trials(struct slurmguard *guard, const struct sg_reservations *list,
                    struct slurmguard_fleet *fleet)
{
    struct trials trials = find_unpassed(guard, &list->markers);
    struct SG_LIST_OF(const struct slurmguard_marker *) shown = {0};
    struct slurmguard_marker *one = sg_allocate(guard, trials.count * sizeof(*one));

    for (size_t i = 0; one && i < trials.count; i++, one++) {
        const struct sg_marker *trial = trials.at[i];
        struct sg_names updates = sg_updates_of(guard, trial);

        if (sg_is_superseded(guard, &list->markers, trial))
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
    }
    fleet->trials = shown.at;
    fleet->trial_count = shown.count;
}

/* The one of its updates that is meant, perhaps without the version; or NULL. */
static const char *find_update(struct slurmguard *guard, const struct sg_marker *trial,
                               const char *given)
{
    struct sg_names updates = sg_updates_of(guard, trial);

    SG_EACH (update, &updates)
        if (sg_equal(*update, given) || sg_starts_with(*update, sg_text(guard, "%s=", given)))
            return *update;
    return sg_equal(sg_version_key(guard, trial->key), given) ? given : NULL;
}

static enum sg_answer accept_once(struct slurmguard *guard, const struct sg_address *address,
                                  const char *given, struct sg_names *accepted,
                                  struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);
    struct trials trials = find_unpassed(guard, &list.markers);
    struct sg_names versions = {0};

    SG_EACH (trial, &trials)
        if (find_update(guard, *trial, given))
            sg_names_add(guard, &versions, find_update(guard, *trial, given));
    /* A task may have the name of a package. */
    if (versions.count > 1 && !sg_names_has(&versions, given)) {
        sg_explain(error, "nothing is accepted: give one of %s", sg_enumerate(guard, &versions));
        return SG_ANSWER_INVALID;
    }

    const char *meant = versions.count == 1 ? versions.at[0] : given;
    bool has_failed = false;

    SG_EACH (trial, &trials) {
        struct sg_names updates = sg_updates_of(guard, *trial);
        const char *found = find_update(guard, *trial, given);

        if (answer != SG_ANSWER_DONE || !found || !sg_equal(found, meant))
            continue;
        /* Whoever accepts a failure does not mean a newer command that is still on trial. */
        if (has_failed && (*trial)->state != SG_MARKED_FAILED)
            break;
        has_failed = (*trial)->state == SG_MARKED_FAILED;
        answer = mark_accepted(guard, &list, *trial, error);
        if (answer == SG_ANSWER_DONE)
            sg_names_add_all(guard, accepted, &updates);
    }
    return answer;
}

enum slurmguard_result slurmguard_accept(struct slurmguard *guard, const char *update)
{
    enum sg_answer answer = SG_ANSWER_TAKEN;
    struct sg_names accepted = {0};
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!update || !*update)
        return sg_end_call(guard, SLURMGUARD_INVALID,
                           "give a package, a kernel or a task, as slurmguard fleet prints it");

    const struct sg_address *address = sg_address_for_commands(guard);

    for (int tries = 0; answer == SG_ANSWER_TAKEN && tries < TRIES; tries++)
        answer = accept_once(guard, address, update, &accepted, &error);
    if (answer != SG_ANSWER_DONE)
        return sg_end_call(guard, sg_result_of(answer), "%s", error.text);
    if (accepted.count == 0)
        return sg_end_call(guard, SLURMGUARD_REFUSED,
                           "\"%s\" is not on trial, and has not failed one; see slurmguard fleet",
                           update);

    const char *text = sg_text(guard, "%.800s %s accepted, and the nodes that wait will take %s",
                               sg_enumerate(guard, &accepted), accepted.count == 1 ? "is" : "are",
                               accepted.count == 1 ? "it" : "them");

    sg_record(guard, SG_EVENT_TRIAL, "", text);
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}
