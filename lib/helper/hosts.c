/* Host lists, and those of the cluster and its partitions. */
#include <stdlib.h>
#include <string.h>

#include "helper/operations.h"

bool has_host(const char *hosts, const char *node)
{
    void *list = hosts ? slurm_hostlist_create(hosts) : NULL;
    bool found = list && slurm_hostlist_find(list, node) >= 0;

    if (list)
        slurm_hostlist_destroy(list);
    return found;
}

/* Frees the list. */
static const char *as_text(struct call *call, void *hosts)
{
    size_t size = 1024;
    char *text;

    slurm_hostlist_uniq(hosts);
    while ((text = sg_allocate(call->memory, size)) &&
           slurm_hostlist_ranged_string(hosts, size, text) < 0)
        size *= 2;
    slurm_hostlist_destroy(hosts);
    return text;
}

static const char *apply_filter(struct call *call, const struct sg_host_filter *filter, void *hosts)
{
    void *within =
        sg_equal(filter->within, SG_ALL_NODES) ? NULL : slurm_hostlist_create(filter->within);
    void *without = slurm_hostlist_create(filter->without), *kept = slurm_hostlist_create(NULL);
    struct sg_names names = {0};

    for (char *name; (name = slurm_hostlist_shift(hosts)); free(name)) {
        if ((within && slurm_hostlist_find(within, name) < 0) ||
            (without && slurm_hostlist_find(without, name) >= 0))
            continue;
        if (filter->names_each)
            SG_ADD(call->memory, &names, &(const char *){sg_copy(call->memory, name)});
        else
            slurm_hostlist_push_host(kept, name);
    }
    return filter->names_each ? sg_join(call->memory, &names, ",") : as_text(call, kept);
}

enum sg_answer filter_hosts(struct call *call)
{
    const struct sg_host_filters *filters = call->question;
    struct sg_names *results = call->answer;

    SG_EACH (filter, filters) {
        void *hosts = slurm_hostlist_create(filter->nodes);

        if (!hosts || (*filter->nodes && slurm_hostlist_count(hosts) == 0))
            return complain(call, SG_ANSWER_INVALID, NO_HOST_LIST, filter->nodes);

        const char *result = apply_filter(call, filter, hosts);

        SG_ADD(call->memory, results, &result);
    }
    return SG_ANSWER_DONE;
}

enum sg_answer load_partitions(struct call *call, partition_info_msg_t **all)
{
    return slurm_load_partitions(0, all, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS
               ? SG_ANSWER_DONE
               : controller_failed(call, REFUSES_TO_ANSWER);
}

enum sg_answer list_partitions(struct call *call)
{
    struct sg_partitions *partitions = call->answer;
    partition_info_msg_t *all = NULL;
    enum sg_answer status = load_partitions(call, &all);

    for (uint32_t i = 0; !status && i < all->record_count; i++) {
        const partition_info_t *one = &all->partition_array[i];
        uint32_t default_limit = one->default_time == NO_VAL ? one->max_time : one->default_time;

        SG_ADD(
            call->memory, partitions,
            &((struct sg_partition){one->name, one->nodes, one->total_nodes,
                                    has_host(one->nodes, call->node), default_limit == INFINITE}));
    }
    return status;
}

static enum sg_answer add_nodes_of_partitions(struct call *call, void *hosts)
{
    partition_info_msg_t *all = NULL;
    enum sg_answer status = load_partitions(call, &all);

    for (uint32_t i = 0; !status && i < all->record_count; i++)
        if (all->partition_array[i].nodes)
            slurm_hostlist_push(hosts, all->partition_array[i].nodes);
    return status;
}

/* By the partitions: the list of nodes is megabytes, and a whole fleet asks in the same minute. */
enum sg_answer count_nodes(struct call *call)
{
    void *hosts = slurm_hostlist_create(call->node);
    enum sg_answer status = add_nodes_of_partitions(call, hosts);

    slurm_hostlist_uniq(hosts);
    *(uint64_t *)call->answer = (uint64_t)slurm_hostlist_count(hosts);
    slurm_hostlist_destroy(hosts);
    return status;
}

/* Only the partitions name a future node and, in 22.05, a cloud node that is off. */
enum sg_answer list_nodes(struct call *call)
{
    node_info_msg_t *all = NULL;

    if (slurm_load_node(0, &all, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS || !all)
        return controller_failed(call, REFUSES_TO_ANSWER);

    void *hosts = slurm_hostlist_create(NULL);
    enum sg_answer status = add_nodes_of_partitions(call, hosts);

    for (uint32_t i = 0; i < all->record_count; i++)
        if (all->node_array[i].name)
            slurm_hostlist_push_host(hosts, all->node_array[i].name);
    *(const char **)call->answer = as_text(call, hosts);
    return status;
}
