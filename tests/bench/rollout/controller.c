/*
 * The controller's reservations, behind libslurm's calls. In place of a process for each question,
 * slurmguard-controller's own code is called.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/spawn.h"
#include "helper/operations.h"
#include "simulation.h"

#define MOST_ON_A_NODE 8

uint64_t writes;

static struct {
    reserve_info_t at[MOST_ON_A_NODE];
    unsigned count;
} reserved[NODES];

/*
 * A node is shown its own reservations, and those of each node that holds a lease or a marker. A
 * thousand gaps in each list would only slow the simulation down.
 */
static reserve_info_t shown[NODES * MOST_ON_A_NODE];
static unsigned shared_count;
static bool has_changed;

static struct slurmguard *asker;
static unsigned asking_node;
static const char *reply;

static unsigned number_of(const char *node)
{
    return (unsigned)strtoul(node + 1, NULL, 10);
}

static bool is_shown_to_all(unsigned node)
{
    for (unsigned i = 0; i < reserved[node].count; i++)
        if (!strstr(reserved[node].at[i].name, "-node-"))
            return true;
    return false;
}

static unsigned show(unsigned node, unsigned place)
{
    memcpy(&shown[place], reserved[node].at, reserved[node].count * sizeof(*shown));
    return place + reserved[node].count;
}

static reserve_info_t *find(const char *name)
{
    for (unsigned node = 0; node < NODES; node++)
        for (unsigned i = 0; i < reserved[(asking_node + node) % NODES].count; i++)
            if (sg_equal(reserved[(asking_node + node) % NODES].at[i].name, name))
                return &reserved[(asking_node + node) % NODES].at[i];
    return NULL;
}

static void drop(reserve_info_t *one)
{
    unsigned node = number_of(one->node_list);

    has_changed = true;
    *one = reserved[node].at[--reserved[node].count];
}

struct span next_reservation(const struct node *node, int64_t time)
{
    struct span first = {NEVER, NEVER};

    for (unsigned i = 0; i < reserved[node - nodes].count; i++) {
        const reserve_info_t *one = &reserved[node - nodes].at[i];

        if (one->end_time > time && one->start_time < first.from)
            first = (struct span){one->start_time, one->end_time};
    }
    return first;
}

void expire_reservations(void)
{
    for (unsigned node = 0; node < NODES; node++)
        for (unsigned i = 0; i < reserved[node].count; i++)
            if (reserved[node].at[i].end_time < now)
                drop(&reserved[node].at[i]);
}

static int refuse(int cause)
{
    errno = cause;
    return SLURM_ERROR;
}

static int change(reserve_info_t *one, const resv_desc_msg_t *wanted)
{
    reserve_info_t changed = *one;

    if (wanted->start_time != (time_t)NO_VAL)
        changed.start_time = wanted->start_time;
    if (wanted->flags != NO_VAL64)
        changed.flags |= wanted->flags;
    if (changed.flags & RESERVE_FLAG_NO_IGN_JOB)
        changed.flags &= ~(uint64_t)(RESERVE_FLAG_IGN_JOBS | RESERVE_FLAG_NO_IGN_JOB);
    changed.end_time = wanted->end_time != (time_t)NO_VAL
                           ? wanted->end_time
                           : changed.start_time + (time_t)wanted->duration * MINUTE;
    for (unsigned i = 0; i < PLACES && !(changed.flags & RESERVE_FLAG_IGN_JOBS); i++)
        if (nodes[number_of(one->node_list)].jobs[i].must_end > changed.start_time)
            return refuse(ESLURM_NODES_BUSY);
    *one = changed;
    has_changed = true;
    writes++;
    return SLURM_SUCCESS;
}

/* libslurm */

int slurm_load_reservations(time_t update_time, reserve_info_msg_t **resp)
{
    static reserve_info_msg_t all = {.reservation_array = shown};

    (void)update_time;
    if (has_changed)
        shared_count = 0;
    for (unsigned node = 0; node < NODES && has_changed; node++)
        if (is_shown_to_all(node))
            shared_count = show(node, shared_count);
    has_changed = false;
    all.record_count =
        is_shown_to_all(asking_node) ? shared_count : show(asking_node, shared_count);
    all.last_update = now;
    *resp = &all;
    return SLURM_SUCCESS;
}

int slurm_update_reservation(resv_desc_msg_t *resv_msg)
{
    reserve_info_t *one = find(resv_msg->name);

    if (!one)
        return refuse(ESLURM_RESERVATION_INVALID);
    if (resv_msg->start_time != (time_t)NO_VAL && one->start_time <= now)
        return refuse(ESLURM_RSV_ALREADY_STARTED);
    return change(one, resv_msg);
}

char *slurm_create_reservation(resv_desc_msg_t *resv_msg)
{
    /* Only a trial has all nodes, and its own stands for them here. */
    unsigned node =
        sg_equal(resv_msg->node_list, "ALL") ? asking_node : number_of(resv_msg->node_list);
    reserve_info_t one = {.name = resv_msg->name, .node_list = nodes[node].name, .start_time = now};

    if (reserved[node].count == MOST_ON_A_NODE)
        abort();
    if (find(one.name) ? refuse(ESLURM_RESERVATION_NAME_DUP) : change(&one, resv_msg))
        return NULL;
    one.name = strdup(one.name);
    reserved[node].at[reserved[node].count++] = one;
    return one.name;
}

int slurm_delete_reservation(reservation_name_msg_t *resv_msg)
{
    reserve_info_t *one = find(resv_msg->name);

    if (!one)
        return refuse(ESLURM_RESERVATION_INVALID);
    drop(one);
    writes++;
    return SLURM_SUCCESS;
}

void slurm_init(const char *conf)
{
    (void)conf;
}

STAND_IN(configuration);
slurm_conf_t *__wrap_configuration(void)
{
    static slurm_conf_t empty;

    return &empty;
}

/* The way to slurmguard-controller and back */

int controller_main(int argc, char **argv);

STAND_IN(answer);
int __wrap_answer(const struct sg_schema *schema, const void *object)
{
    reply = sg_encode(asker, schema, object);
    return SG_ANSWER_DONE;
}

STAND_IN(complain);
int __wrap_complain(enum sg_answer status, const char *format, ...)
{
    reply = format;
    return (int)status;
}

STAND_IN(sg_spawn);
int __wrap_sg_spawn(struct slurmguard *guard, const struct sg_command *command, const char **output,
                    struct sg_error *error)
{
    int argc = 0;

    (void)error;
    while (command->argv[argc])
        argc++;
    asker = guard;
    if (argc < 3)
        abort();
    asking_node = number_of(command->argv[2]);
    reply = "";

    int status = controller_main(argc, (char **)command->argv);

    sg_pool_rewind(&memory->pool, (struct sg_pool){0});
    *output = reply;
    return status;
}
