#include <errno.h>

#include "helper/operations.h"

enum sg_answer list_reservations(struct call *call)
{
    struct sg_reservation_list *list = call->answer;
    reserve_info_msg_t *all = NULL;

    if (slurm_load_reservations(0, &all) != SLURM_SUCCESS || !all)
        return controller_failed(call, REFUSES_TO_ANSWER);
    list->now = all->last_update;
    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];
        struct sg_reservation shown = {
            .name = one->name,
            .nodes = one->node_list,
            .node_count = one->node_cnt,
            .start = one->start_time,
            .end = one->end_time,
            .users = one->users,
            .is_maint = one->flags & RESERVE_FLAG_MAINT,
            .is_overlap = one->flags & RESERVE_FLAG_OVERLAP,
            .has_all_nodes = one->flags & RESERVE_FLAG_ALL_NODES,
            .is_flex = one->flags & RESERVE_FLAG_FLEX,
            .is_floating = one->flags & RESERVE_FLAG_TIME_FLOAT,
            .has_any_nodes = one->flags & RESERVE_FLAG_ANY_NODES,
            .covers_node = *call->node && has_host(one->node_list, call->node),
            .burst_buffer = one->burst_buffer,
#if SINCE(23, 2)
            .comment = one->comment,
#endif
        };

        SG_ADD(call->memory, &list->all, &shown);
    }
    return SG_ANSWER_DONE;
}

static resv_desc_msg_t describe(const struct sg_reservation_change *change)
{
    resv_desc_msg_t wanted;

    slurm_init_resv_desc_msg(&wanted);
    wanted.name = (char *)change->name;
    if (*change->nodes)
        wanted.node_list = (char *)change->nodes;
    if (*change->burst_buffer)
        wanted.burst_buffer = (char *)change->burst_buffer;
    if (change->start)
        wanted.start_time = change->start;
    if (change->end)
        wanted.end_time = change->end;
    if (change->minutes)
        wanted.duration = (uint32_t)change->minutes;
    return wanted;
}

static enum sg_answer refusal(struct call *call, const char *name)
{
    if (errno == ESLURM_NODES_BUSY)
        return complain(call, SG_ANSWER_BUSY, "the controller has a job on this node");
    if (errno == ESLURM_RESERVATION_NAME_DUP)
        return complain(call, SG_ANSWER_TAKEN, "the reservation %s exists", name);
    return controller_failed(call, "the controller granted no reservation");
}

enum sg_answer make_reservation(struct call *call)
{
    const struct sg_reservation_change *change = call->question;
    resv_desc_msg_t wanted = describe(change);

    /* One must be named, and root has an association wherever there is accounting. */
    wanted.users = "root";
    wanted.flags = RESERVE_FLAG_OVERLAP;
    if (change->over_jobs)
        wanted.flags |= RESERVE_FLAG_IGN_JOBS;
    if (!*change->nodes)
        wanted.flags |= RESERVE_FLAG_ANY_NODES;
    return slurm_create_reservation(&wanted) ? SG_ANSWER_DONE : refusal(call, change->name);
}

enum sg_answer change_reservation(struct call *call)
{
    const struct sg_reservation_change *change = call->question;
    resv_desc_msg_t wanted = describe(change);

    if (change->over_jobs)
        wanted.flags = RESERVE_FLAG_IGN_JOBS;
    else if (*change->nodes == '+') /* An earlier change may have set the flag. */
        wanted.flags = RESERVE_FLAG_NO_IGN_JOB;
    if (slurm_update_reservation(&wanted) == SLURM_SUCCESS)
        return SG_ANSWER_DONE;
    if (errno == ESLURM_INVALID_NODE_NAME)
        return complain(call, SG_ANSWER_DENIED, "the controller cannot change the nodes of %s",
                        change->name);
    return errno == ESLURM_RESERVATION_INVALID
               ? complain(call, SG_ANSWER_INVALID, "the reservation %s is gone", change->name)
               : refusal(call, change->name);
}

/* One that is gone counts as removed. */
enum sg_answer remove_reservation(struct call *call)
{
    reservation_name_msg_t name = {.name = *(char *const *)call->question};

    if (slurm_delete_reservation(&name) == SLURM_SUCCESS || errno == ESLURM_RESERVATION_INVALID)
        return SG_ANSWER_DONE;
    return controller_failed(call, "the controller did not remove the reservation");
}
