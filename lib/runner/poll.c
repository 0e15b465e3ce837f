#include "runner/recovery.h"

#include "runner/feature.h"
#include "runner/leftovers.h"

const struct sg_reservations *sg_poll(struct slurmguard *guard, bool tidies, struct sg_error *error)
{
    struct sg_reservations *list = sg_allocate(guard, sizeof(*list));
    struct sg_slurmd *slurmd = sg_allocate(guard, sizeof(*slurmd));

    if (!list || !slurmd || !sg_find_own_node(guard, slurmd)) {
        sg_explain(error, "cannot tell which of Slurm's nodes this host is");
        return NULL;
    }
    if (sg_list_reservations(guard, &slurmd->address, SG_PEEK_RESERVATIONS, list, error) ||
        !sg_adopt_fence(guard, list, error))
        return NULL;
    SG_EACH_FEATURE (feature, poll)
        (*feature)->poll(guard, list);
    if (tidies && sg_lift_listed_leftovers(guard, slurmd, list) == SG_LEFTOVERS_LIFTED)
        sg_announce(guard, SG_EVENT_ENDED, "", SG_LEFTOVER_NEWS);
    return list;
}
