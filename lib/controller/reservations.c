/*
 * Each reservation of slurmguard's covers this node alone:
 *
 *     slurmguard-node-NODE      the fence
 *     slurmguard-slot-N         the fence, when it is also a slot of [restart] max_concurrent
 *     slurmguard-maintenance-N  likewise, of [maintenance] max_concurrent
 *     slurmguard-gap-N          an overdue node's gap in the schedule
 *
 * The controller refuses a name twice, which makes the numbered ones leases. A lease is ours if it
 * covers our node, so every operation can be repeated. Lengths go by the controller's clock.
 *
 * No operation touches another node's fence. A node may take over another's gap, if that node
 * allows it. It says so by a length that is one second short of whole minutes, since the name is
 * fixed and Slurm 22.05 has no comment for a reservation. Release 1.0 never allows it.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "controller/operations.h"

#define PREFIX "slurmguard-"
#define FENCE PREFIX "node-"
#define SLOT PREFIX "slot-"
#define MAINTENANCE PREFIX "maintenance-"
#define GAP PREFIX "gap-"

#define LEASE_TRIES 3
/* A node takes over a gap only if that is so many times as far away as its own. */
#define FARTHER 2

static int refusal(void)
{
    if (errno == ESLURM_NODES_BUSY)
        return complain(SG_ANSWER_BUSY, "the controller has a job on this node");
    if (errno == ESLURM_RESERVATION_NAME_DUP)
        return SG_ANSWER_TAKEN;
    return controller_failed("the controller granted no reservation");
}

static resv_desc_msg_t new_reservation(char *node, uint32_t minutes, bool over_jobs)
{
    resv_desc_msg_t wanted;

    slurm_init_resv_desc_msg(&wanted);
    wanted.node_list = node;
    wanted.duration = minutes;
    /* One must be named, and root has an association wherever there is accounting. */
    wanted.users = "root";
    wanted.flags = RESERVE_FLAG_OVERLAP | (over_jobs ? RESERVE_FLAG_IGN_JOBS : 0);
    return wanted;
}

static int create(resv_desc_msg_t *wanted, char *name)
{
    wanted->name = name;
    return slurm_create_reservation(wanted) ? SG_ANSWER_DONE : refusal();
}

/* A `start` of 0 stays as it is. */
static int reschedule(const reserve_info_t *reservation, time_t start, time_t end, bool over_jobs)
{
    resv_desc_msg_t change;

    slurm_init_resv_desc_msg(&change);
    change.name = reservation->name;
    change.end_time = end;
    if (start)
        change.start_time = start;
    if (over_jobs)
        change.flags = RESERVE_FLAG_IGN_JOBS;
    return slurm_update_reservation(&change) == SLURM_SUCCESS ? SG_ANSWER_DONE : refusal();
}

static int lift(const reserve_info_t *reservation)
{
    reservation_name_msg_t name = {.name = reservation->name};

    if (slurm_delete_reservation(&name) == SLURM_SUCCESS || errno == ESLURM_RESERVATION_INVALID)
        return SG_ANSWER_DONE;
    return controller_failed("the controller did not remove the reservation");
}

/* Its last_update is the controller's present time. */
static reserve_info_msg_t *list_reservations(void)
{
    reserve_info_msg_t *all = NULL;

    if (slurm_load_reservations(0, &all) != SLURM_SUCCESS)
        exit(controller_failed("the controller refuses to answer"));
    return all;
}

static bool is_ours(const reserve_info_t *reservation, const char *kind, const char *node)
{
    return sg_starts_with(reservation->name, kind) && reservation->node_list &&
           sg_equal(reservation->node_list, node);
}

static const reserve_info_t *find_ours(const reserve_info_msg_t *all, const char *kind,
                                       const char *node)
{
    for (uint32_t i = 0; i < all->record_count; i++)
        if (is_ours(&all->reservation_array[i], kind, node))
            return &all->reservation_array[i];
    return NULL;
}

static bool is_taken(const reserve_info_msg_t *all, const char *name)
{
    for (uint32_t i = 0; i < all->record_count; i++)
        if (sg_equal(all->reservation_array[i].name, name))
            return true;
    return false;
}

static int all_taken(const char *kind, uint32_t leases)
{
    return leases == 1 ? complain(SG_ANSWER_TAKEN, "another node holds %s1", kind)
                       : complain(SG_ANSWER_TAKEN, "other nodes hold %s1 to %u", kind, leases);
}

/* It does not explain "taken". */
static int take_lease(const reserve_info_msg_t *all, const char *kind, uint32_t leases,
                      resv_desc_msg_t *wanted)
{
    /* Nodes that look at the same moment should not all try the same name. */
    uint64_t first = sg_random(leases);
    int status;
    char name[sizeof(MAINTENANCE) + 10];

    for (uint32_t i = 0, tries = 0; i < leases && tries < LEASE_TRIES; i++) {
        SG_FORMAT(name, "%s%u", kind, (unsigned)((first + i) % leases) + 1);
        if (is_taken(all, name))
            continue;
        tries++;
        if ((status = create(wanted, name)) != SG_ANSWER_TAKEN)
            return status;
    }
    return SG_ANSWER_TAKEN;
}

static int take_slot(char *node, const char *kind, uint32_t seconds, uint32_t slots, bool over_jobs)
{
    const reserve_info_msg_t *all = list_reservations();
    const reserve_info_t *ours = find_ours(all, kind, node);
    resv_desc_msg_t wanted =
        new_reservation(node, (uint32_t)sg_max(seconds + 59, SG_SLOT_SECONDS) / 60, over_jobs);

    if (!ours) {
        int status = take_lease(all, kind, slots, &wanted);

        return status == SG_ANSWER_TAKEN ? all_taken(kind, slots) : status;
    }
    if (seconds < SG_SLOT_SECONDS / 2)
        seconds = SG_SLOT_SECONDS / 2;
    if (ours->end_time >= all->last_update + (time_t)seconds)
        return SG_ANSWER_DONE;
    return reschedule(ours, 0, all->last_update + (time_t)seconds + SG_SLOT_SECONDS / 2, over_jobs);
}

int raise_fence(char *node, char **arguments)
{
    uint32_t seconds = number_argument(arguments[0]), slots = number_argument(arguments[1]);
    bool over_jobs = number_argument(arguments[2]);
    char *name = NULL;

    if (slots)
        return take_slot(node, number_argument(arguments[3]) ? MAINTENANCE : SLOT, seconds, slots,
                         over_jobs);

    /* The name reaches the accounting database unquoted. */
    if (asprintf(&name, FENCE "%s", node) < 0)
        return complain(SG_ANSWER_FAILED, "out of memory");
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_.-", *at))
            *at = '_';

    resv_desc_msg_t wanted = new_reservation(node, (seconds + 59) / 60, over_jobs);
    int status = create(&wanted, name);

    if (status != SG_ANSWER_TAKEN)
        return status;

    const reserve_info_msg_t *all = list_reservations();
    const reserve_info_t *ours = find_ours(all, FENCE, node);

    return ours ? reschedule(ours, 0, all->last_update + (time_t)seconds, over_jobs)
                : complain(SG_ANSWER_DENIED, "the reservation %s exists and is not this node's",
                           name);
}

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

int lift_reservations(char *node, char **arguments)
{
    bool gap_too = number_argument(arguments[0]);
    const reserve_info_msg_t *all = list_reservations();
    int status = SG_ANSWER_DONE;

    for (uint32_t i = 0; !status && i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        if (is_ours(one, FENCE, node) || is_ours(one, SLOT, node) ||
            is_ours(one, MAINTENANCE, node) || (gap_too && is_ours(one, GAP, node)))
            status = lift(one);
    }
    return status;
}

int count_reservations(char *node, char **arguments)
{
    const reserve_info_msg_t *all = list_reservations();
    struct sg_number count = {0};

    (void)arguments;
    for (uint32_t i = 0; i < all->record_count; i++)
        count.value += is_ours(&all->reservation_array[i], PREFIX, node);
    return answer(&sg_number_schema, &count);
}

/* Asks to change a reservation that cannot exist: the controller checks the caller first. */
int check_right(char *node, char **arguments)
{
    resv_desc_msg_t change;

    (void)node;
    (void)arguments;
    slurm_init_resv_desc_msg(&change);
    change.name = PREFIX "none";
    if (slurm_update_reservation(&change) == SLURM_SUCCESS || errno == ESLURM_RESERVATION_INVALID)
        return SG_ANSWER_DONE;
    return refusal();
}
