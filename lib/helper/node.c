/* Questions about this node, to the controller and to slurmd, and one change of it. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>

#include "helper/operations.h"

static enum sg_pending pending_in(uint32_t state)
{
    if (state & (NODE_STATE_REBOOT_REQUESTED | NODE_STATE_REBOOT_ISSUED))
        return SG_PENDING_REBOOT;
    if (state & (NODE_STATE_POWER_DOWN | NODE_STATE_POWER_DRAIN | NODE_STATE_POWERING_DOWN |
                 NODE_STATE_POWERED_DOWN))
        return SG_PENDING_POWER_DOWN;
    if (state & NODE_STATE_POWERING_UP)
        return SG_PENDING_POWER_UP;
    return (state & NODE_STATE_BASE) == NODE_STATE_FUTURE ? SG_PENDING_FUTURE : SG_NOTHING_PENDING;
}

int describe_node(char *node, char **arguments)
{
    node_info_msg_t *nodes = NULL;

    (void)arguments;
    if (slurm_load_node_single(&nodes, node, SHOW_ALL) != SLURM_SUCCESS)
        return controller_failed("the controller refuses to answer");
    if (nodes->record_count != 1 || !nodes->node_array[0].name)
        return complain(SG_ANSWER_DENIED, "the controller knows no node %s", node);

    const node_info_t *info = &nodes->node_array[0];
    uint32_t state = info->node_state, base = state & NODE_STATE_BASE;
    struct sg_node view = {
        .name = info->name,
        .host = info->node_addr,
        .reason = info->reason,
        .port = info->port,
        .allocated = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED,
        .completing = state & NODE_STATE_COMPLETING,
        .down = base == NODE_STATE_DOWN,
        .drained = state & (NODE_STATE_DRAIN | NODE_STATE_FAIL),
        .invalid = state & NODE_STATE_INVALID_REG,
        .pending = pending_in(state),
        .slurmd_started = info->slurmd_start_time,
    };
    slurm_conf_t *in_force = NULL;

    /* The controller's own "down" for a silent node is meant to end when slurmd is back. */
    if (view.down && !(info->reason && sg_equal(info->reason, "Not responding"))) {
        if (slurm_load_ctl_conf(0, &in_force) != SLURM_SUCCESS)
            return controller_failed("the controller refuses to answer");
        view.would_be_resumed = in_force->ret2service == 2;
    }
    return answer(&sg_node_schema, &view);
}

int set_reason(char *node, char **arguments)
{
    update_node_msg_t change;

    slurm_init_update_node_msg(&change);
    change.node_names = node;
    change.reason = arguments[0];
    return slurm_update_node(&change) == SLURM_SUCCESS
               ? SG_ANSWER_DONE
               : controller_failed("the controller did not change the reason");
}

int ping_slurmd(char *node, char **arguments)
{
    struct addrinfo *found = NULL;
    /* A cloud node's address may be a name that only the controller can resolve. */
    char *address = *arguments[1] && getaddrinfo(arguments[1], NULL, NULL, &found) == 0
                        ? arguments[1]
                        : "localhost";
    slurmd_status_t *status = NULL;

    aim_at_slurmd(node, address, number_argument(arguments[0]));
    /* Give up before the caller does, who could only say that this program was slow. */
    configuration()->msg_timeout = 5;
    if (slurm_load_slurmd_status(&status) != SLURM_SUCCESS || !status)
        return slurmd_failed(address);
    return answer(&sg_slurmd_reply_schema, &(struct sg_slurmd_reply){status->pid, status->version});
}

bool has_host(const char *hosts, const char *node)
{
    void *list = hosts ? slurm_hostlist_create(hosts) : NULL;
    bool found = list && slurm_hostlist_find(list, node) >= 0;

    if (list)
        slurm_hostlist_destroy(list);
    return found;
}

const partition_info_msg_t *list_partitions(void)
{
    partition_info_msg_t *all = NULL;

    if (slurm_load_partitions(0, &all, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        exit(controller_failed("the controller refuses to answer"));
    return all;
}

const partition_info_t *find_partition(const partition_info_msg_t *all, const char *name)
{
    for (uint32_t i = 0; i < all->record_count; i++)
        if (sg_equal(all->partition_array[i].name, name))
            return &all->partition_array[i];
    return NULL;
}

/* By the partitions: the list of nodes is megabytes, and a whole fleet asks in the same minute. */
int count_nodes(char *node, char **arguments)
{
    const partition_info_msg_t *partitions = list_partitions();
    void *hosts = slurm_hostlist_create(node);

    (void)arguments;
    for (uint32_t i = 0; i < partitions->record_count; i++)
        if (partitions->partition_array[i].nodes)
            slurm_hostlist_push(hosts, partitions->partition_array[i].nodes);
    slurm_hostlist_uniq(hosts);
    return answer(&sg_number_schema, &(struct sg_number){(uint64_t)slurm_hostlist_count(hosts)});
}

static int take_latest(const job_info_msg_t *jobs, const char *node, struct sg_running *running)
{
    for (uint32_t i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *job = &jobs->job_array[i];
        uint32_t state = job->job_state & JOB_STATE_BASE;

        if ((state != JOB_RUNNING && state != JOB_SUSPENDED) || !has_host(job->nodes, node))
            continue;
        if (state == JOB_SUSPENDED)
            return complain(SG_ANSWER_ENDLESS, "job %u is suspended", JOB_ID(job));
        if (job->time_limit == INFINITE)
            return complain(SG_ANSWER_ENDLESS, "job %u has no time limit", JOB_ID(job));
        running->is_one_multi_node_job = !running->end && (job->num_nodes > 1 || job->het_job_id);
        if (job->end_time > running->end)
            running->end = job->end_time;
    }
    return SG_ANSWER_DONE;
}

/* Asks for the given jobs or, if there are none, for all. Answers 0 if none runs here. */
int find_jobs_end(char *node, char **arguments)
{
    struct sg_running running = {0};
    job_info_msg_t *jobs = NULL;
    int status = SG_ANSWER_DONE;

    if (!*arguments)
        status = slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS
                     ? take_latest(jobs, node, &running)
                     : controller_failed("the controller refuses to answer");
    for (; !status && *arguments; arguments++) {
        uint32_t id = number_argument(*arguments);

        if (slurm_load_job(&jobs, JOB_KEY(id), SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS)
            status = take_latest(jobs, node, &running);
        else if (errno != ESLURM_INVALID_JOB_ID)
            status = controller_failed("the controller refuses to answer");
    }
    return status ? status : answer(&sg_running_schema, &running);
}
