/* The longest time limit with which a job could start now, for the owners of jobs. */
#include "rollout/fleet/fleet.h"

/* In whole minutes, and with one to spare in which to submit the job. */
static int64_t room_on(const struct sg_fleet_node *node, int64_t now)
{
    return node->reserved_from > now + 60 ? (node->reserved_from - now - 60) / 60 * 60 : 0;
}

const struct slurmguard_time_limit *
sg_find_time_limit(struct slurmguard *guard, const struct sg_fleet_nodes *nodes, int64_t now)
{
    struct slurmguard_time_limit *limit = sg_allocate(guard, sizeof(*limit));
    bool has_gap = false;

    if (!limit)
        return NULL;
    SG_EACH (each, nodes) {
        const struct sg_fleet_node *node = *each;
        int64_t room = room_on(node, now);

        has_gap |= node->reservation_kind == SG_GAP_AHEAD || node->reservation_kind == SG_GAP_BEGUN;
        /* One that is down or drained has a reason. */
        if (*node->reason || (node->is_silent && !node->is_powered_down))
            continue;
        limit->unlimited_count += !node->reserved_from;
        if (room > limit->longest)
            *limit = (struct slurmguard_time_limit){limit->unlimited_count, room, 0};
        limit->longest_count += room && room == limit->longest;
    }
    return has_gap ? limit : NULL;
}
