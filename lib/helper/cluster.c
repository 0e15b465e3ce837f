/* What the controller knows of many nodes, and of their jobs. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helper/operations.h"

struct known_node {
    struct sg_cluster_node node;
    bool is_listed, is_in_partition;
};

/* Nodes are found by a hash table, since slurm_hostlist_find() walks through the whole list. */
struct known_nodes {
    struct known_node *at;
    size_t count;
    struct hsearch_data by_name;
};

static bool is_selected(const struct known_node *known)
{
    return known->is_listed && known->is_in_partition;
}

/* Takes names off `hosts` up to that of a known node. At the end it frees the list. */
static struct known_node *next_node(struct known_nodes *nodes, void *hosts, const char **unknown)
{
    for (char *name; hosts && (name = slurm_hostlist_shift(hosts));) {
        ENTRY *found = NULL;

        if (!hsearch_r((ENTRY){.key = name}, FIND, &found, &nodes->by_name) && unknown) {
            *unknown = name;
            break;
        }
        free(name);
        if (found)
            return found->data;
    }
    if (hosts)
        slurm_hostlist_destroy(hosts);
    return NULL;
}

/* Of "Linux 6.1.0-40-amd64 #1 SMP ...", as uname -r gives it. */
static const char *kernel_release(struct call *call, const char *system)
{
    const char *release = sg_column(system ? system : "", 1);

    return sg_text(call->memory, "%.*s", (int)strcspn(release, " "), release);
}

static struct sg_cluster_node describe(struct call *call, const node_info_t *info)
{
    uint32_t state = info->node_state, base = state & NODE_STATE_BASE;

    return (struct sg_cluster_node){
        .name = info->name,
        .kernel = kernel_release(call, info->os),
        .comment = info->comment,
        .reason = info->reason,
        .slurmd_started = info->slurmd_start_time,
        .booted = info->boot_time,
        .is_busy = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED,
        .is_silent = state & NODE_STATE_NO_RESPOND,
        .is_powered_down = state & NODE_STATE_POWERED_DOWN,
    };
}

static enum sg_answer load_nodes(struct call *call, struct known_nodes *nodes)
{
    const struct sg_selection *selection = call->question;
    struct sg_cluster *cluster = call->answer;
    node_info_msg_t *all = NULL;

    if (slurm_load_node(0, &all, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS || !all)
        return errno == ESLURM_ACCESS_DENIED
                   ? complain(call, SG_ANSWER_DENIED,
                              "Slurm hides its nodes from this user (PrivateData=nodes); ask as "
                              "root or an operator")
                   : controller_failed(call, REFUSES_TO_ANSWER);
    nodes->at = sg_allocate(call->memory, all->record_count * sizeof(*nodes->at));
    if (!nodes->at || !hcreate_r(2 * (size_t)all->record_count + 1, &nodes->by_name))
        return complain(call, SG_ANSWER_FAILED, "out of memory");
    for (uint32_t i = 0; i < all->record_count; i++) {
        const node_info_t *info = &all->node_array[i];

        /* A node that is deleted, or only planned for the future, leaves a record with no name. */
        if (!info->name)
            continue;

        struct known_node *known = &nodes->at[nodes->count++];

        *known =
            (struct known_node){describe(call, info), !*selection->nodes, !*selection->partition};
        hsearch_r((ENTRY){info->name, known}, ENTER, &(ENTRY *){NULL}, &nodes->by_name);
    }
    cluster->now = all->last_update;
    return SG_ANSWER_DONE;
}

static enum sg_answer select_listed(struct call *call, const char *list, struct known_nodes *nodes)
{
    void *hosts = slurm_hostlist_create(list);
    const char *unknown = NULL;

    if (!hosts || slurm_hostlist_count(hosts) == 0)
        return complain(call, SG_ANSWER_INVALID, NO_HOST_LIST, list);
    for (struct known_node *known; (known = next_node(nodes, hosts, &unknown));)
        known->is_listed = true;
    return unknown
               ? complain(call, SG_ANSWER_INVALID, "the controller shows no node \"%s\"", unknown)
               : SG_ANSWER_DONE;
}

static enum sg_answer select_partition(struct call *call, const char *name,
                                       struct known_nodes *nodes)
{
    partition_info_msg_t *all = NULL;
    enum sg_answer status = load_partitions(call, &all);

    if (status)
        return status;
    for (uint32_t i = 0; i < all->record_count; i++) {
        if (!sg_equal(all->partition_array[i].name, name))
            continue;

        void *hosts = slurm_hostlist_create(all->partition_array[i].nodes);

        for (struct known_node *known; (known = next_node(nodes, hosts, NULL));)
            known->is_in_partition = true;
        return SG_ANSWER_DONE;
    }
    return complain(call, SG_ANSWER_INVALID, "the controller shows no partition \"%s\"", name);
}

/* The controller does not say that it has left something out. */
static bool is_private(uint16_t what)
{
    return configuration()->private_data & what && getuid() != 0 &&
           getuid() != configuration()->slurm_user_id;
}

static void add_job(struct call *call, const slurm_job_info_t *job, struct known_nodes *nodes)
{
    int64_t by = ((const struct sg_selection *)call->question)->by;
    struct sg_cluster *cluster = call->answer;

    if (!holds_nodes(job))
        return;

    void *hosts = slurm_hostlist_create(job->nodes);
    struct sg_job late = describe_job(call, job);
    bool is_endless = !late.end;

    for (struct known_node *known; (known = next_node(nodes, hosts, NULL));) {
        known->node.is_busy = true;
        known->node.has_endless_job |= is_endless;
        if (job->end_time > known->node.jobs_end)
            known->node.jobs_end = job->end_time;
        if (by && (is_endless || job->end_time > by) && is_selected(known))
            SG_ADD(call->memory, &late.late_nodes, &known->node.name);
    }
    if (late.late_nodes.count)
        SG_ADD(call->memory, &cluster->late_jobs, &late);
}

static enum sg_answer load_jobs(struct call *call, struct known_nodes *nodes)
{
    struct sg_cluster *cluster = call->answer;
    job_info_msg_t *all = NULL;
    bool is_any_busy = false;

    SG_EACH (known, nodes)
        is_any_busy |= is_selected(known) && known->node.is_busy;
    /* A user's own jobs alone would promise too early a time. */
    cluster->jobs_are_hidden = is_any_busy && is_private(PRIVATE_DATA_JOBS);
    if (!is_any_busy || cluster->jobs_are_hidden)
        return SG_ANSWER_DONE;
    if (slurm_load_jobs(0, &all, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS || !all)
        return controller_failed(call, REFUSES_TO_ANSWER);
    for (uint32_t i = 0; i < all->record_count; i++)
        add_job(call, &all->job_array[i], nodes);
    return SG_ANSWER_DONE;
}

enum sg_answer describe_cluster(struct call *call)
{
    const struct sg_selection *selection = call->question;
    struct sg_cluster *cluster = call->answer;
    struct known_nodes nodes = {0};
    enum sg_answer status = load_nodes(call, &nodes);

    if (!status && *selection->partition)
        status = select_partition(call, selection->partition, &nodes);
    if (!status && *selection->nodes)
        status = select_listed(call, selection->nodes, &nodes);
    if (!status)
        status = load_jobs(call, &nodes);
    SG_EACH (known, &nodes)
        if (is_selected(known))
            SG_ADD(call->memory, &cluster->nodes, &known->node);
    cluster->reservations_may_be_hidden = is_private(PRIVATE_DATA_RESERVATIONS);
    hdestroy_r(&nodes.by_name);
    return status;
}
