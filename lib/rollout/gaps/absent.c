/* A node that was switched off cannot leave its gap, and no long job would wake it. */
#include "rollout/gaps/gap.h"

#include "slurm/reservations.h"
#include "slurm/slurmd.h"

#define FEW_NODES 4

struct member {
    const char *node;
    const struct sg_reservation *gap;
};

struct members SG_LIST_OF(struct member);

static struct members list_members(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct members all = {0};
    struct sg_names of_gaps;

    sg_list_gap_members(guard, list, SG_ALL_NODES, &of_gaps, NULL);
    for (size_t i = 0; i < of_gaps.count; i++) {
        struct sg_names nodes = sg_split(guard, of_gaps.at[i], ",");

        SG_EACH (node, &nodes)
            if (!sg_is_own(list, *node))
                SG_ADD(guard, &all, (&(struct member){*node, &list->gaps.at[i]}));
    }
    return all;
}

/* Each node asks about others from a random one on, until it has met a few that are there. */
void sg_lift_gaps_of_absent_nodes(struct slurmguard *guard, struct sg_scan *scan)
{
    const struct sg_reservations *list = scan->list;

    if (!list)
        return;

    struct members all = list_members(guard, list);
    size_t first = sg_random(all.count), present = 0;

    for (size_t i = 0; i < all.count && present < FEW_NODES; i++) {
        const struct member *member = &all.at[(first + i) % all.count];
        struct sg_address other = sg_address_of(list->address, member->node);
        uint64_t presence;

        if (sg_ask(guard, &other, SG_PEEK_PRESENCE, NULL, &presence, NULL))
            return;
        if (presence == SG_IS_GONE)
            sg_leave_gap(guard, list->address, member->gap, member->node, NULL);
        else
            present++;
    }
}
