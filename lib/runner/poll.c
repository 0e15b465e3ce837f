#include "runner/poll.h"

#include "runner/feature.h"
#include "runner/leftovers.h"
#include "runner/recovery.h"

bool sg_poll(struct slurmguard *guard, bool tidies, struct sg_error *error)
{
    struct sg_reservations list;
    struct sg_slurmd slurmd;

    if (!sg_find_own_node(guard, &slurmd))
        return sg_fail(error, "cannot tell which of Slurm's nodes this host is");
    if (sg_list_reservations(guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, error) ||
        !sg_adopt_fence(guard, &list, error))
        return false;
    SG_EACH_FEATURE (feature, poll)
        (*feature)->poll(guard, &list);
    if (tidies && sg_lift_listed_leftovers(guard, &slurmd, &list) == SG_LEFTOVERS_LIFTED)
        sg_announce(guard, SG_EVENT_ENDED, "", SG_LEFTOVER_NEWS);
    return true;
}
