/*
 * A waiting node's gap in the schedule. It is one of the numbered leases or, where it needs none,
 * has the node's name.
 *
 * A node of release 1.1 may take over a gap whose length is one second short of whole minutes. Here
 * such a gap is a lease like any other, and the runner asks for no such length.
 */
#include <string.h>

#include "helper/holds.h"
#include "helper/slots.h"

#define OWN_GAP GAP "node-"

/* Slurm allows 9,999 reservations, and the fences and the site need theirs. */
#define MOST_RESERVATIONS 5000
/* A restart that has held its slot for longer has failed. */
#define RESTART_SECONDS 120

static const reserve_info_t *find_gap(const reserve_info_msg_t *all, const char *node,
                                      bool is_lease)
{
    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        if (is_ours(one, GAP, node) && sg_starts_with(one->name, OWN_GAP) != is_lease)
            return one;
    }
    return NULL;
}

/* Whether all `leases` of that kind are held, by reservations that begin before `time`. */
static bool are_all_held(const reserve_info_msg_t *all, const char *kind, uint64_t leases,
                         time_t time)
{
    uint64_t held = 0, number;

    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        held += sg_starts_with(one->name, kind) && one->start_time < time &&
                sg_take_number(&(const char *){one->name + strlen(kind)}, leases, &number);
    }
    return leases && held >= leases;
}

static int check_gap(const reserve_info_msg_t *all, const char *node,
                     const struct sg_gap_plan *plan)
{
    int status = refuse_if_held(all, node);

    if (status)
        return status;
    if (plan->maintenance_seconds
            ? slots_are_stuck(all, node, plan->slots, plan->partitions, plan->maintenance_seconds)
            : are_all_held(all, SLOT, plan->slots, all->last_update - RESTART_SECONDS))
        return complain(SG_ANSWER_STUCK, "every slot is held by a node that has failed or is gone");
    if (find_gap(all, node, plan->leases))
        return SG_ANSWER_DONE;
    if (are_all_held(all, GAP, plan->leases, UINT32_MAX))
        return all_taken(GAP, (uint32_t)plan->leases);
    return plan->leases || all->record_count < MOST_RESERVATIONS
               ? SG_ANSWER_DONE
               : complain(SG_ANSWER_DENIED, "the controller has %u reservations already",
                          all->record_count);
}

static int make_gap(const reserve_info_msg_t *all, uint32_t leases, resv_desc_msg_t *wanted)
{
    char *name = safe_name(sg_text(memory, OWN_GAP "%s", wanted->node_list));
    int status = leases ? take_lease(all, GAP, leases, wanted) : create(wanted, name);

    if (status != SG_ANSWER_TAKEN)
        return status;
    return leases ? all_taken(GAP, leases)
                  : complain(SG_ANSWER_DENIED, "the reservation %s exists and is not this node's",
                             name);
}

static int move_gap(const reserve_info_t *gap, time_t now, uint32_t leases, resv_desc_msg_t *wanted)
{
    time_t start = wanted->start_time, end = wanted->end_time;

    if (gap->start_time > now)
        return gap->start_time == start && gap->end_time == end
                   ? SG_ANSWER_DONE
                   : reschedule(gap, start, end, wanted->flags & RESERVE_FLAG_IGN_JOBS);
    /* It has begun, and is to go on. Each change cuts a backfill cycle short. */
    if (start == now)
        return gap->end_time > now + (end - now) / 2 && gap->end_time < end + (end - now) / 2
                   ? SG_ANSWER_DONE
                   : reschedule(gap, 0, end, true);

    /* It has begun, and must move to a later time. The start of a running one cannot be changed. */
    int status = lift(gap);

    return status ? status : make_gap(list_reservations(), leases, wanted);
}

int reserve_gap(char *node, char **arguments)
{
    struct sg_gap_plan plan;

    object_argument(arguments[0], &sg_gap_plan_schema, &plan);

    const reserve_info_msg_t *all = list_reservations();
    const reserve_info_t *ours = find_gap(all, node, plan.leases);
    const reserve_info_t *former = find_gap(all, node, !plan.leases);
    resv_desc_msg_t wanted = new_reservation(node, NO_VAL, plan.over_jobs);
    uint32_t leases = (uint32_t)plan.leases;
    int status = check_gap(all, node, &plan);

    if (status || !plan.start)
        return status;
    wanted.start_time = plan.start > all->last_update ? plan.start : all->last_update;
    wanted.end_time = wanted.start_time + plan.length;
    status =
        ours ? move_gap(ours, all->last_update, leases, &wanted) : make_gap(all, leases, &wanted);
    /* Only now, so that no long job starts in between. */
    return !status && former ? lift(former) : status;
}
