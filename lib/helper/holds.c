#include "helper/holds.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

int refuse_if_held(const reserve_info_msg_t *all, const char *node)
{
    return find_marker(all, SG_HOLD_MARKER, node)
               ? complain(SG_ANSWER_HELD, "the node is held on the controller")
               : SG_ANSWER_DONE;
}

/* Exits if they are none, or no host list. */
static const char *resolve(const struct sg_hold_order *order)
{
    if (*order->partition) {
        const partition_info_t *partition = find_partition(list_partitions(), order->partition);

        if (!partition)
            exit(complain(SG_ANSWER_INVALID, "Slurm has no partition \"%s\"", order->partition));
        if (!partition->nodes || !*partition->nodes)
            exit(complain(SG_ANSWER_INVALID, "the partition %s has no nodes", order->partition));
        return partition->nodes;
    }
    if (strcasecmp(order->nodes, SG_ALL_NODES) == 0)
        return SG_ALL_NODES;

    void *hosts = slurm_hostlist_create(order->nodes);

    if (!hosts || slurm_hostlist_count(hosts) == 0)
        exit(complain(SG_ANSWER_INVALID, "expected a list of nodes such as n[1-8],n12, not \"%s\"",
                      order->nodes));
    return order->nodes;
}

struct hosts {
    void *list;
    size_t size; /* enough for their text */
};

static void add_host(struct hosts *hosts, const char *name)
{
    if (!hosts->list)
        hosts->list = slurm_hostlist_create(NULL);
    slurm_hostlist_push_host(hosts->list, name);
    hosts->size += strlen(name) + sizeof("[],");
}

static const char *as_text(const struct hosts *hosts)
{
    char *text = sg_allocate(memory, hosts->size + 1);

    if (!text)
        exit(complain(SG_ANSWER_FAILED, "out of memory"));
    if (hosts->list) {
        slurm_hostlist_uniq(hosts->list);
        slurm_hostlist_ranged_string(hosts->list, hosts->size, text);
    }
    return text;
}

/* Takes `nodes` out of each hold, and adds those that were in one to `released`. */
static int release(const reserve_info_msg_t *all, const char *nodes, struct hosts *released)
{
    void *chosen = sg_equal(nodes, SG_ALL_NODES) ? NULL : slurm_hostlist_create(nodes);
    int status = SG_ANSWER_DONE;

    for (uint32_t i = 0; !status && i < all->record_count; i++) {
        struct sg_marker hold;
        struct hosts kept = {0};
        size_t before = released->size;

        if (!read_marker(&all->reservation_array[i], &hold) || hold.kind != SG_HOLD_MARKER)
            continue;
        if (has_expired(&hold, all->last_update)) {
            status = remove_marker(&hold);
            continue;
        }

        void *held = slurm_hostlist_create(all->reservation_array[i].node_list);

        for (char *name; held && (name = slurm_hostlist_shift(held)); free(name))
            add_host(!chosen || slurm_hostlist_find(chosen, name) >= 0 ? released : &kept, name);
        hold.nodes = as_text(&kept);
        if (released->size > before)
            status = kept.list ? change_marker(&hold) : remove_marker(&hold);
    }
    return status;
}

static int lift_gaps(const reserve_info_msg_t *all, const struct sg_marker *hold)
{
    int status = SG_ANSWER_DONE;

    for (uint32_t i = 0; !status && i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        if (sg_starts_with(one->name, GAP) && one->node_list && marker_covers(hold, one->node_list))
            status = lift(one);
    }
    return status;
}

/* The new hold first, so that no node is free in between. Answers the marker. */
int hold_nodes(char *node, char **arguments)
{
    struct sg_hold_order order;

    (void)node;
    object_argument(arguments[0], &sg_hold_order_schema, &order);

    const char *nodes = resolve(&order);
    const reserve_info_msg_t *all = list_reservations();
    struct sg_marker hold = {
        .kind = SG_HOLD_MARKER,
        .key = sg_text(memory, "%.32s.%08x", order.who, (unsigned)sg_random(UINT32_MAX)),
        .nodes = nodes,
        .since = all->last_update,
        .until = order.seconds ? all->last_update + (time_t)order.seconds : 0,
        .comment = order.reason,
    };
    int status = make_marker(&hold);

    if (status == SG_ANSWER_DENIED && errno == ESLURM_INVALID_NODE_NAME) {
        forget_complaint();
        return complain(SG_ANSWER_INVALID, "Slurm does not know each of the nodes \"%s\"", nodes);
    }
    if (status || (status = release(all, nodes, &(struct hosts){0})) ||
        (status = lift_gaps(all, &hold)))
        return status;

    /* As the controller has kept it. */
    struct sg_markers markers = live_markers(list_reservations());
    const char *key = safe_name(hold.key);

    SG_EACH (marker, &markers)
        if (marker->kind == SG_HOLD_MARKER && sg_equal(marker->key, key))
            hold = *marker;
    return answer(&sg_marker_schema, &hold);
}

/* Answers a marker of the nodes that were held. */
int release_nodes(char *node, char **arguments)
{
    struct sg_hold_order order;
    struct hosts released = {0};

    (void)node;
    object_argument(arguments[0], &sg_hold_order_schema, &order);

    const char *nodes = resolve(&order);
    int status = release(list_reservations(), nodes, &released);

    return status ? status
                  : answer(&sg_marker_schema, &(struct sg_marker){.nodes = as_text(&released)});
}
