/* accept: each feature that keeps an update from the nodes lets it through. */
#include "runner/feature.h"
#include "runner/updates.h"
#include "slurm/slurmd.h"

/* The trial's node, or another, may write at the same moment. */
#define TRIES 3

static enum sg_answer accept_once(struct slurmguard *guard, const struct sg_address *address,
                                  const char *given, struct sg_names *accepted,
                                  struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);
    struct sg_names meant = sg_find_meant(guard, &list.markers, given, false);

    /* A task may have the name of a package. */
    if (meant.count > 1 && !sg_names_has(&meant, given)) {
        sg_explain(error, "nothing is accepted: give one of %s", sg_enumerate(guard, &meant));
        return SG_ANSWER_INVALID;
    }
    SG_EACH_FEATURE (feature, accept)
        if (answer == SG_ANSWER_DONE)
            answer = (*feature)->accept(guard, &list, meant.count == 1 ? meant.at[0] : given,
                                        accepted, error);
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
                           "\"%s\" is not on trial, has not failed one and is not rejected; see "
                           "slurmguard fleet",
                           update);

    const char *text = sg_text(guard, "%.800s %s accepted, and the nodes that wait will take %s",
                               sg_enumerate(guard, &accepted), accepted.count == 1 ? "is" : "are",
                               accepted.count == 1 ? "it" : "them");

    sg_record(guard, SG_EVENT_TRIAL, "", text);
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}
