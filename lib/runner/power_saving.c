#include "runner/leftovers.h"

#define TRIES_TO_LEAVE 8
#define SETTLING_TIME (500 * SG_MSEC)

#define HARM "power saving could switch the node off during the work, and "

static enum sg_answer check(struct slurmguard *guard, const struct sg_address *address,
                            struct sg_power_saving *power, struct sg_error *error)
{
    if (sg_ask(guard, address, SG_ASK_POWER_SAVING, NULL, power, error) != SG_ANSWER_DONE)
        return SG_ANSWER_FAILED;
    if (!power->may_power_down || (power->slurm_can_change_list && !power->list_has_counts))
        return SG_ANSWER_DONE;
    if (power->slurm_can_change_list)
        sg_explain(error, HARM "Slurm lets no node join a SuspendExcNodes that has counts; in "
                               "slurm.conf, add RESERVED to SuspendExcStates");
    else
        sg_explain(error, HARM "Slurm before 23.02 lets no node prevent that; in slurm.conf, add "
                               "the node to SuspendExcNodes or its partition to SuspendExcParts");
    return SG_ANSWER_DENIED;
}

enum sg_answer sg_check_power_saving(struct slurmguard *guard, const struct sg_address *address,
                                     struct sg_error *error)
{
    return check(guard, address, &(struct sg_power_saving){0}, error);
}

static const struct sg_marker *find_own_marker(const struct sg_reservations *list)
{
    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_POWER_MARKER && sg_is_own(list, marker->nodes))
            return marker;
    return NULL;
}

enum sg_answer sg_keep_powered_on(struct slurmguard *guard, const struct sg_reservations *list,
                                  bool *saves_power, struct sg_error *error)
{
    const struct sg_marker *listed = find_own_marker(list);
    struct sg_marker marker = {.kind = SG_POWER_MARKER,
                               .key = list->address->node,
                               .nodes = list->address->node,
                               .since = list->now,
                               .until = list->now + SG_GONE_SECONDS};
    struct sg_power_saving power = {0};
    enum sg_answer answer = check(guard, list->address, &power, error);

    *saves_power = power.is_in_use;
    if (listed && sg_renew_marker(guard, list, listed, SG_UNMARKED, error) != SG_ANSWER_DONE)
        return SG_ANSWER_FAILED;
    if (answer != SG_ANSWER_DONE || !power.may_power_down)
        return answer;
    if (!listed && sg_make_marker(guard, list->address, &marker, error) != SG_ANSWER_DONE)
        return SG_ANSWER_FAILED;
    answer = sg_ask(guard, list->address, SG_SET_KEPT_ON, &(bool){true}, NULL, error);
    if (answer == SG_ANSWER_DONE)
        return answer;
    sg_explain(error, HARM "%s", error->text);
    return SG_ANSWER_DENIED;
}

/* Of changes that reach the controller together, one undoes the others. So it looks again. */
static enum sg_answer leave_list(struct slurmguard *guard, const struct sg_address *node,
                                 struct sg_error *error)
{
    for (unsigned tries = 0; tries < TRIES_TO_LEAVE; tries++) {
        struct sg_power_saving power;
        enum sg_answer answer = sg_ask(guard, node, SG_ASK_POWER_SAVING, NULL, &power, error);

        /* The site may have listed the node itself, or have made the list unchangeable. */
        if (answer != SG_ANSWER_DONE || !power.is_listed || power.is_listed_on_disk)
            return answer;
        answer = sg_ask(guard, node, SG_SET_KEPT_ON, &(bool){false}, NULL, error);
        if (answer != SG_ANSWER_DONE)
            return answer;
        sg_sleep(SETTLING_TIME + sg_random(SETTLING_TIME));
    }
    sg_explain(error, "other changes keep putting the node back into SuspendExcNodes");
    return SG_ANSWER_FAILED;
}

enum sg_answer sg_let_power_down(struct slurmguard *guard, const struct sg_reservations *list,
                                 const struct sg_marker *marker, struct sg_error *error)
{
    struct sg_address node = sg_address_of(list->address, marker->nodes);
    uint64_t presence = SG_IS_GONE;
    enum sg_answer answer = SG_ANSWER_DONE;

    /* A node that is up renews its marker, so one that has expired there is not its own. */
    if (marker->until && marker->until <= list->now)
        answer = sg_ask(guard, &node, SG_PEEK_PRESENCE, NULL, &presence, error);
    if (answer == SG_ANSWER_DONE && presence != SG_IS_UP)
        answer = leave_list(guard, &node, error);
    return answer ? answer : sg_remove_reservation(guard, list->address, marker->name, error);
}
