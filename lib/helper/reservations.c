#include "helper/reservations.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define LEASE_TRIES 3

char *safe_name(const char *text)
{
    char *name = (char *)sg_copy(memory, text);

    if (!sg_pool_is_whole(memory, NULL))
        exit(complain(SG_ANSWER_FAILED, "out of memory"));
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_.-", *at))
            *at = '_';
    return name;
}

int refusal(void)
{
    if (errno == ESLURM_NODES_BUSY)
        return complain(SG_ANSWER_BUSY, "the controller has a job on this node");
    if (errno == ESLURM_RESERVATION_NAME_DUP)
        return SG_ANSWER_TAKEN;
    return controller_failed("the controller granted no reservation");
}

resv_desc_msg_t new_reservation(char *node, uint32_t minutes, bool over_jobs)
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

int create(resv_desc_msg_t *wanted, char *name)
{
    wanted->name = name;
    return slurm_create_reservation(wanted) ? SG_ANSWER_DONE : refusal();
}

int reschedule(const reserve_info_t *reservation, time_t start, time_t end, bool over_jobs)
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

int lift(const reserve_info_t *reservation)
{
    reservation_name_msg_t name = {.name = reservation->name};

    if (slurm_delete_reservation(&name) == SLURM_SUCCESS || errno == ESLURM_RESERVATION_INVALID)
        return SG_ANSWER_DONE;
    return controller_failed("the controller did not remove the reservation");
}

reserve_info_msg_t *list_reservations(void)
{
    reserve_info_msg_t *all = NULL;

    if (slurm_load_reservations(0, &all) != SLURM_SUCCESS)
        exit(controller_failed("the controller refuses to answer"));
    return all;
}

bool is_ours(const reserve_info_t *reservation, const char *kind, const char *node)
{
    return sg_starts_with(reservation->name, kind) && reservation->node_list &&
           sg_equal(reservation->node_list, node);
}

const reserve_info_t *find_ours(const reserve_info_msg_t *all, const char *kind, const char *node)
{
    for (uint32_t i = 0; i < all->record_count; i++)
        if (is_ours(&all->reservation_array[i], kind, node))
            return &all->reservation_array[i];
    return NULL;
}

bool is_taken(const reserve_info_msg_t *all, const char *name)
{
    for (uint32_t i = 0; i < all->record_count; i++)
        if (sg_equal(all->reservation_array[i].name, name))
            return true;
    return false;
}

int all_taken(const char *kind, uint32_t leases)
{
    return leases == 1 ? complain(SG_ANSWER_TAKEN, "another node holds %s1", kind)
                       : complain(SG_ANSWER_TAKEN, "other nodes hold %s1 to %u", kind, leases);
}

int take_lease(const reserve_info_msg_t *all, const char *kind, uint32_t leases,
               resv_desc_msg_t *wanted)
{
    /* Nodes that look at the same moment should not all try the same name. */
    uint64_t first = sg_random(leases);
    int status;

    for (uint32_t i = 0, tries = 0; i < leases && tries < LEASE_TRIES; i++) {
        char *name = safe_name(sg_text(memory, "%s%u", kind, (unsigned)((first + i) % leases) + 1));

        if (is_taken(all, name))
            continue;
        tries++;
        if ((status = create(wanted, name)) != SG_ANSWER_TAKEN)
            return status;
    }
    return SG_ANSWER_TAKEN;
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
