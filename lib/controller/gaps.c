/*
 * An overdue node's gap in the schedule. A node may take over another's gap, if that node allows
 * it. It says so by a length that is one second short of whole minutes, since the name is fixed and
 * Slurm 22.05 has no comment for a reservation. Release 1.0 never allows it.
 */
#include "controller/reservations.h"

/* A node takes over a gap only if that is so many times as far away as its own. */
#define FARTHER 2

/* Of the gaps that may be taken over, the one that begins last; NULL if there is none. */
static const reserve_info_t *find_farthest_gap(const reserve_info_msg_t *all)
{
    const reserve_info_t *found = NULL;

    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        if (sg_starts_with(one->name, GAP) && (one->end_time - one->start_time) % 60 == 59 &&
            one->start_time > (found ? found->start_time : all->last_update))
            found = one;
    }
    return found;
}

static time_t latest_start_in_place_of(const reserve_info_t *gap, time_t now)
{
    return now + (gap->start_time - now) / FARTHER;
}

/* Answers the latest start of a gap for which the node would get a lease. */
int find_gap_lease(char *node, char **arguments)
{
    uint32_t leases = number_argument(arguments[0]);
    const reserve_info_msg_t *all = list_reservations();
    const reserve_info_t *farthest = find_farthest_gap(all);
    bool has_lease = find_ours(all, GAP, node);
    char name[sizeof(MAINTENANCE) + 10];

    for (uint32_t i = 0; i < leases && !has_lease; i++) {
        SG_FORMAT(name, GAP "%u", i + 1);
        has_lease = !is_taken(all, name);
    }
    if (!has_lease && !farthest)
        return all_taken(GAP, leases);

    time_t latest = has_lease ? UINT32_MAX : latest_start_in_place_of(farthest, all->last_update);

    return answer(&sg_number_schema, &(struct sg_number){(uint64_t)latest});
}

static int take_gap_lease(const reserve_info_msg_t *all, uint32_t leases, resv_desc_msg_t *wanted)
{
    const reserve_info_t *farthest = find_farthest_gap(all);
    int status = take_lease(all, GAP, leases, wanted);
    resv_desc_msg_t change;

    if (status != SG_ANSWER_TAKEN)
        return status;
    if (!farthest || wanted->start_time > latest_start_in_place_of(farthest, all->last_update))
        return all_taken(GAP, leases);
    /* In one request, so that the other node keeps its gap if ours is refused. */
    slurm_init_resv_desc_msg(&change);
    change.name = farthest->name;
    change.node_list = wanted->node_list;
    change.start_time = wanted->start_time;
    change.end_time = wanted->end_time;
    return slurm_update_reservation(&change) == SLURM_SUCCESS ? SG_ANSWER_DONE : refusal();
}

int reserve_gap(char *node, char **arguments)
{
    time_t start = number_argument(arguments[0]), length = number_argument(arguments[1]);
    uint32_t leases = number_argument(arguments[2]);
    bool may_be_taken = number_argument(arguments[3]);
    const reserve_info_msg_t *all = list_reservations();
    const reserve_info_t *ours = find_ours(all, GAP, node);
    time_t now = all->last_update;
    resv_desc_msg_t wanted = new_reservation(node, NO_VAL, false);

    wanted.start_time = start > now ? start : now;
    wanted.end_time = wanted.start_time + length - may_be_taken;
    if (!ours)
        return take_gap_lease(all, leases, &wanted);
    if (ours->start_time > now)
        return ours->start_time == start && ours->end_time == wanted.end_time
                   ? SG_ANSWER_DONE
                   : reschedule(ours, wanted.start_time, wanted.end_time, false);
    /* It has begun, and a job is slow to end. */
    if (start <= now)
        return ours->end_time > now + length / 2 ? SG_ANSWER_DONE
                                                 : reschedule(ours, 0, now + length, true);

    /* It has begun, and must move to a later time. The start of a running one cannot be changed. */
    int status = lift(ours);

    return status ? status : take_gap_lease(list_reservations(), leases, &wanted);
}
