/* Questions about one node, to the controller and to slurmd, and changes of it. */
#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "base/clock.h"
#include "helper/operations.h"

static enum sg_answer load_node(struct call *call, const node_info_t **info)
{
    node_info_msg_t *nodes = NULL;

    *info = NULL;
    if (slurm_load_node_single(&nodes, call->node, SHOW_ALL) != SLURM_SUCCESS)
        return controller_failed(call, REFUSES_TO_ANSWER);
    if (nodes->record_count != 1 || !nodes->node_array[0].name)
        return complain(call, SG_ANSWER_INVALID, "the controller knows no node %s", call->node);
    *info = &nodes->node_array[0];
    return SG_ANSWER_DONE;
}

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

enum sg_answer describe_node(struct call *call)
{
    struct sg_node *view = call->answer;
    const node_info_t *info;
    enum sg_answer status = load_node(call, &info);

    if (!info)
        return status;

    uint32_t state = info->node_state, base = state & NODE_STATE_BASE;
    slurm_conf_t *in_force = NULL;

    *view = (struct sg_node){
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
        .last_busy = info->last_busy,
    };
    /* The controller's own "down" for a silent node is meant to end when slurmd is back. */
    if (view->down && !(info->reason && sg_equal(info->reason, "Not responding"))) {
        if (slurm_load_ctl_conf(0, &in_force) != SLURM_SUCCESS)
            return controller_failed(call, REFUSES_TO_ANSWER);
        view->would_be_resumed = in_force->ret2service == 2;
    }
    return SG_ANSWER_DONE;
}

static enum sg_presence presence_in(uint32_t state)
{
    uint32_t base = state & NODE_STATE_BASE;

    if (state & (NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWERING_UP))
        return SG_IS_UP;
    /* Power saving also takes a node that has crashed, or does not resume. */
    if (base == NODE_STATE_DOWN)
        return SG_IS_DOWN;
    if (base == NODE_STATE_FUTURE || state & (NODE_STATE_POWERING_DOWN | NODE_STATE_POWERED_DOWN))
        return SG_IS_GONE;
    return state & NODE_STATE_NO_RESPOND ? SG_IS_DOWN : SG_IS_UP;
}

enum sg_answer find_presence(struct call *call)
{
    const node_info_t *info;
    enum sg_answer status = load_node(call, &info);

    *(uint64_t *)call->answer = info ? presence_in(info->node_state) : SG_IS_GONE;
    return status == SG_ANSWER_INVALID ? SG_ANSWER_DONE : status;
}

enum sg_answer read_comment(struct call *call)
{
    struct sg_node_comment *comment = call->answer;
    const node_info_t *info;
    enum sg_answer status = load_node(call, &info);

    if (info)
        *comment = (struct sg_node_comment){info->comment, info->boot_time};
    return status;
}

/* It is the controller's release that counts, which may be later than the node's. */
enum sg_answer describe_reboot_rules(struct call *call)
{
    struct sg_reboot_rules *rules = call->answer;
    partition_info_msg_t *partitions = NULL;
    slurm_conf_t *conf = NULL;

    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return controller_failed(call, REFUSES_TO_ANSWER);
    rules->undrains_late_node = strverscmp(conf->version, "23.11.6") < 0 && conf->ret2service == 2;
    if (strverscmp(conf->version, "26") < 0)
        return SG_ANSWER_DONE;

    enum sg_answer status = load_partitions(call, &partitions);

    /* The longest of those that set one, even if the cluster's is longer. */
    for (uint32_t i = 0; !status && i < partitions->record_count; i++) {
        const partition_info_t *partition = &partitions->partition_array[i];

        if (partition->resume_timeout != NO_VAL16 &&
            partition->resume_timeout >= rules->resume_timeout &&
            has_host(partition->nodes, call->node)) {
            rules->partition = partition->name;
            rules->resume_timeout = partition->resume_timeout;
        }
    }
    return status;
}

static enum sg_answer update_node(struct call *call, update_node_msg_t *change, const char *refusal)
{
    change->node_names = call->node;
    return slurm_update_node(change) == SLURM_SUCCESS ? SG_ANSWER_DONE
                                                      : controller_failed(call, refusal);
}

enum sg_answer set_comment(struct call *call)
{
    update_node_msg_t change;

    slurm_init_update_node_msg(&change);
    change.comment = *(char *const *)call->question;
    return update_node(call, &change, "the controller refuses the change");
}

enum sg_answer set_reason(struct call *call)
{
    update_node_msg_t change;

    slurm_init_update_node_msg(&change);
    change.reason = *(char *const *)call->question;
    return update_node(call, &change, "the controller did not change the reason");
}

enum sg_answer drain_node(struct call *call)
{
    update_node_msg_t change;

    slurm_init_update_node_msg(&change);
    change.node_state = NODE_STATE_DRAIN;
    change.reason = *(char *const *)call->question;
    return update_node(call, &change, "the controller did not drain the node");
}

enum sg_answer ping_slurmd(struct call *call)
{
    const struct sg_address *slurmd = call->question;
    struct addrinfo *found = NULL;
    /* A cloud node's address may be a name that only the controller can resolve. */
    char *address = *slurmd->host && getaddrinfo(slurmd->host, NULL, NULL, &found) == 0
                        ? (char *)slurmd->host
                        : "localhost";
    slurmd_status_t *status = NULL;

    aim_at_slurmd(call->node, address, (uint32_t)slurmd->port);
    /* Give up before the caller does, who could only say that this program was slow. */
    configuration()->msg_timeout = 5;
    if (slurm_load_slurmd_status(&status) != SLURM_SUCCESS || !status)
        return slurmd_failed(call, address);
    *(struct sg_slurmd_reply *)call->answer =
        (struct sg_slurmd_reply){status->pid, status->version};
    return SG_ANSWER_DONE;
}

static bool has_equal_nodes(struct call *call, const char *partition, uint32_t cpus)
{
    partition_info_msg_t *all = NULL;

    if (!partition || load_partitions(call, &all) != SG_ANSWER_DONE)
        return false;
    for (uint32_t i = 0; i < all->record_count; i++)
        if (sg_equal(all->partition_array[i].name, partition))
            return all->partition_array[i].total_cpus == all->partition_array[i].total_nodes * cpus;
    return false;
}

/*
 * Asked about one node, the controller gives an outdated count of the CPUs that are in use, and
 * libslurm no longer tells a job's CPUs by node. Their mean proves nothing among unequal nodes.
 */
static bool fills_node(struct call *call, const slurm_job_info_t *job)
{
    node_info_msg_t *nodes = NULL;

    if (slurm_load_node_single(&nodes, call->node, SHOW_ALL) != SLURM_SUCCESS ||
        nodes->record_count != 1)
        return false;
#if SINCE(22, 5)
    uint32_t cpus = nodes->node_array[0].cpus_efctv;
#else
    uint32_t cpus = nodes->node_array[0].cpus;
#endif

    return job->num_cpus >= job->num_nodes * cpus &&
           (job->shared == JOB_SHARED_NONE || job->pn_min_cpus >= cpus ||
            has_equal_nodes(call, job->partition, nodes->node_array[0].cpus));
}

static enum sg_answer take_latest(struct call *call, const slurm_job_info_t *job)
{
    struct sg_running *running = call->answer;

    if ((job->job_state & JOB_STATE_BASE) == JOB_SUSPENDED)
        return complain(call, SG_ANSWER_ENDLESS, "job %u is suspended", JOB_ID(job));
    if (job->time_limit == INFINITE)
        return complain(call, SG_ANSWER_ENDLESS, "job %u has no time limit", JOB_ID(job));
    running->has_multi_node_job |= job->num_nodes > 1 || job->het_job_id;
    running->is_filled = !running->end && running->has_multi_node_job && fills_node(call, job);
    if (job->end_time > running->end) {
        running->end = job->end_time;
        running->last_job = JOB_ID(job);
    }
    return SG_ANSWER_DONE;
}

enum sg_answer find_jobs_end(struct call *call)
{
    return visit_jobs(call, take_latest);
}

enum sg_answer find_last_job_end(struct call *call)
{
    uint64_t *end = call->answer;
    job_info_msg_t *jobs = NULL;

    if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return controller_failed(call, REFUSES_TO_ANSWER);
    for (uint32_t i = 0; i < jobs->record_count; i++)
        if (has_host(jobs->job_array[i].nodes, call->node))
            *end = sg_max(*end, (uint64_t)jobs->job_array[i].end_time);
    return SG_ANSWER_DONE;
}
