#include "rollout/holds/holds.h"

#include "slurm/slurmd.h"
#include "state/requests.h"

/* A held runner wakes once a minute, so it sees a release within four. */
#define SOONEST_LOOK (2 * SG_MINUTE)
#define LATEST_LOOK (3 * SG_MINUTE)

static const char *who_holds(const struct sg_marker *hold)
{
    return *hold->who ? hold->who : "someone";
}

enum sg_answer sg_note_hold(struct slurmguard *guard, const struct sg_reservations *list,
                            struct sg_error *error)
{
    struct sg_holds holds;

    if (sg_find_holds(guard, list, list->address->node, &holds, error) != SG_ANSWER_DONE)
        return SG_ANSWER_FAILED;
    SG_EACH (held, &holds) {
        const struct sg_marker *hold = held->hold;
        sg_usec look_at = sg_now() + SOONEST_LOOK + sg_random(LATEST_LOOK - SOONEST_LOOK);

        if (!*held->nodes)
            continue;
        sg_central_hold_save(guard, &(struct sg_hold){who_holds(hold), hold->reason, hold->since,
                                                      hold->until, look_at});
        sg_explain(error, "the node is held on the controller");
        return SG_ANSWER_HELD;
    }
    if (sg_central_hold_load(guard, &(struct sg_hold){0})) {
        sg_central_hold_save(guard, NULL);
        sg_requests_poke(guard);
    }
    return SG_ANSWER_DONE;
}

void sg_look_for_hold(struct slurmguard *guard)
{
    struct sg_reservations list;
    struct sg_slurmd slurmd;

    if (sg_find_own_node(guard, &slurmd) &&
        sg_list_reservations(guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, NULL) ==
            SG_ANSWER_DONE)
        sg_note_hold(guard, &list, NULL);
}

void sg_refresh_hold(struct slurmguard *guard)
{
    struct sg_hold hold;

    if (sg_central_hold_load(guard, &hold) && sg_now() >= hold.look_at)
        sg_look_for_hold(guard);
}

enum sg_answer sg_show_holds(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *nodes, struct slurmguard_fleet *fleet,
                             struct sg_error *error)
{
    struct SG_LIST_OF(const struct slurmguard_marker *) shown = {0};
    struct sg_holds holds;
    enum sg_answer answer = sg_find_holds(guard, list, nodes, &holds, error);

    SG_EACH (held, &holds) {
        const struct sg_marker *hold = held->hold;
        struct slurmguard_marker *one = *held->nodes ? sg_allocate(guard, sizeof(*one)) : NULL;

        if (!one)
            continue;
        *one = (struct slurmguard_marker){
            .nodes = sg_line(guard, held->nodes),
            .detail = sg_short_line(guard, sg_text(guard, "by %s%s%s", who_holds(hold),
                                                   *hold->reason ? ": " : "", hold->reason)),
            .since = hold->since,
            .until = hold->until};
        SG_ADD(guard, &shown, &one);
    }
    fleet->holds = shown.at;
    fleet->hold_count = shown.count;
    return answer;
}
