/* Questions about this node, to the controller and to slurmd. None changes anything. */
#include <errno.h>
#include <stdlib.h>

#include "controller/operations.h"

/* 26.05 moved the id into a structure. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define JOB_ID(job) ((job)->step_id.job_id)
#define JOB_KEY(id) ((slurm_step_id_t){.job_id = (id), .step_het_comp = NO_VAL, .step_id = NO_VAL})
#else
#define JOB_ID(job) ((job)->job_id)
#define JOB_KEY(id) (id)
#endif

int describe_node(char *node, char **arguments)
{
    node_info_msg_t *nodes = NULL;

    (void)arguments;
    if (slurm_load_node_single(&nodes, node, SHOW_ALL) != SLURM_SUCCESS)
        return slurm_failed("cannot ask the controller");
    if (nodes->record_count != 1 || !nodes->node_array[0].name)
        return complain(EXIT_FAILURE, "the controller knows no node %s", node);

    uint32_t state = nodes->node_array[0].node_state, base = state & NODE_STATE_BASE;
    struct sg_node view = {
        .allocated = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED,
        .completing = state & NODE_STATE_COMPLETING,
        .port = nodes->node_array[0].port,
    };

    SG_COPY(view.name, nodes->node_array[0].name);
    return answer(&sg_node_schema, &view);
}

int greet_slurmd(char *node, char **arguments)
{
    uint32_t port = number_argument(arguments[0]);
    slurmd_status_t *status = NULL;

    /* libslurm goes by the name or by the port, depending on how it was built. */
    if (!number_argument(arguments[1]))
        setenv("SLURMD_NODENAME", node, 1);
    if (port)
        configuration()->slurmd_port = port;
    if (slurm_load_slurmd_status(&status) != SLURM_SUCCESS || !status)
        return slurm_failed("slurmd does not answer");

    struct sg_greeting greeting = {.pid = status->pid};

    SG_COPY(greeting.version, status->version ? status->version : "");
    return answer(&sg_greeting_schema, &greeting);
}

/* By the partitions: the list of nodes is megabytes, and a whole fleet asks in the same minute. */
int count_nodes(char *node, char **arguments)
{
    partition_info_msg_t *partitions = NULL;
    void *hosts = slurm_hostlist_create(node);

    (void)arguments;
    if (slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return slurm_failed("cannot ask the controller");
    for (uint32_t i = 0; i < partitions->record_count; i++)
        if (partitions->partition_array[i].nodes)
            slurm_hostlist_push(hosts, partitions->partition_array[i].nodes);
    slurm_hostlist_uniq(hosts);
    return answer(&sg_number_schema, &(struct sg_number){(uint64_t)slurm_hostlist_count(hosts)});
}

static bool runs_on(const slurm_job_info_t *job, const char *node)
{
    void *hosts = job->nodes ? slurm_hostlist_create(job->nodes) : NULL;
    bool found = hosts && slurm_hostlist_find(hosts, node) >= 0;

    if (hosts)
        slurm_hostlist_destroy(hosts);
    return found;
}

static int take_latest(const job_info_msg_t *jobs, const char *node, struct sg_number *end)
{
    for (uint32_t i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *job = &jobs->job_array[i];
        uint32_t state = job->job_state & JOB_STATE_BASE;

        if ((state != JOB_RUNNING && state != JOB_SUSPENDED) || !runs_on(job, node))
            continue;
        if (state == JOB_SUSPENDED)
            return complain(SG_ANSWER_ENDLESS, "job %u is suspended", JOB_ID(job));
        if (job->time_limit == INFINITE)
            return complain(SG_ANSWER_ENDLESS, "job %u has no time limit", JOB_ID(job));
        if ((uint64_t)job->end_time > end->value)
            end->value = (uint64_t)job->end_time;
    }
    return SG_ANSWER_DONE;
}

/* Asks for the given jobs or, if there are none, for all. Answers 0 if none runs here. */
int find_jobs_end(char *node, char **arguments)
{
    struct sg_number end = {0};
    job_info_msg_t *jobs = NULL;
    int status = SG_ANSWER_DONE;

    if (!*arguments)
        status = slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS
                     ? take_latest(jobs, node, &end)
                     : slurm_failed("cannot ask the controller");
    for (; !status && *arguments; arguments++) {
        uint32_t id = number_argument(*arguments);

        if (slurm_load_job(&jobs, JOB_KEY(id), SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS)
            status = take_latest(jobs, node, &end);
        else if (errno != ESLURM_INVALID_JOB_ID)
            status = slurm_failed("cannot ask the controller");
    }
    return status ? status : answer(&sg_number_schema, &end);
}
