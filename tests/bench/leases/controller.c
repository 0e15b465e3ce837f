/*
 * The controller's list of reservations, behind libslurm's calls. In place of a process for each
 * question, the product's own controller/reservations.c is called.
 */
#include <stdlib.h>
#include <string.h>

#include "base/spawn.h"
#include "controller/operations.h"
#include "simulation.h"

uint64_t requests, writes;

static reserve_info_t list[NODES];
static reserve_info_msg_t all = {.reservation_array = list};
static struct slurmguard *asker;
static const char *reply;

static reserve_info_t *find(const char *name)
{
    for (uint32_t i = 0; i < all.record_count; i++)
        if (sg_equal(list[i].name, name))
            return &list[i];
    return NULL;
}

int64_t gap_start(const char *node)
{
    for (uint32_t i = 0; i < all.record_count; i++)
        if (sg_equal(list[i].node_list, node))
            return list[i].start_time;
    return 0;
}

unsigned count_gaps(void)
{
    return all.record_count;
}

/* libslurm */

void slurm_init_resv_desc_msg(resv_desc_msg_t *update_resv_msg)
{
    *update_resv_msg = (resv_desc_msg_t){0};
}

int slurm_load_reservations(time_t update_time, reserve_info_msg_t **resp)
{
    (void)update_time;
    requests++;
    all.last_update = now;
    *resp = &all;
    return SLURM_SUCCESS;
}

int slurm_update_reservation(resv_desc_msg_t *resv_msg)
{
    reserve_info_t *one = find(resv_msg->name);

    requests++;
    writes++;
    if (resv_msg->node_list) {
        free(one->node_list);
        one->node_list = strdup(resv_msg->node_list);
    }
    if (resv_msg->start_time)
        one->start_time = resv_msg->start_time;
    one->end_time =
        resv_msg->end_time ? resv_msg->end_time : one->start_time + (time_t)resv_msg->duration * 60;
    return SLURM_SUCCESS;
}

char *slurm_create_reservation(resv_desc_msg_t *resv_msg)
{
    list[all.record_count++] = (reserve_info_t){.name = strdup(resv_msg->name)};
    slurm_update_reservation(resv_msg);
    return resv_msg->name;
}

int slurm_delete_reservation(reservation_name_msg_t *resv_msg)
{
    reserve_info_t *one = find(resv_msg->name);

    requests++;
    writes++;
    free(one->name);
    free(one->node_list);
    *one = list[--all.record_count];
    return SLURM_SUCCESS;
}

/* The rest of slurmguard-controller */

int answer(const struct sg_schema *schema, const void *object)
{
    reply = sg_encode(asker, schema, object);
    return SG_ANSWER_DONE;
}

int complain(enum sg_answer status, const char *format, ...)
{
    reply = format;
    return (int)status;
}

int controller_failed(const char *what)
{
    return complain(SG_ANSWER_FAILED, "%s", what);
}

uint32_t number_argument(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

STAND_IN(sg_spawn);
int __wrap_sg_spawn(struct slurmguard *guard, const struct sg_command *command, const char **output,
                    struct sg_error *error)
{
    char **argv = (char **)command->argv;
    operation *run = sg_equal(argv[1], "gap")         ? reserve_gap
                     : sg_equal(argv[1], "gap-lease") ? find_gap_lease
                     : sg_equal(argv[1], "lift")      ? lift_reservations
                                                      : NULL;

    (void)error;
    if (!run)
        abort();
    asker = guard;
    reply = "";

    int status = run(argv[2], argv + 3);

    *output = reply;
    return status;
}
