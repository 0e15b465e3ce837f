#include "helper/slots.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* The state of a slot's marker. */
enum {
    WORKING,
    FAILED
};

/* Nodes that share a limit. */
struct group {
    const char *prefix; /* of the names of their slots */
    uint32_t slots;
    const char *partition, *nodes; /* NULL for the common slots */
};

struct groups SG_LIST_OF(struct group);

/* `limit` is "NAME:N" or "NAME:N%". */
static const char *name_in(const char *limit)
{
    return sg_text(memory, "%.*s", (int)strcspn(limit, ":"), limit);
}

static struct group group_of(const partition_info_t *partition, const char *limit)
{
    uint64_t slots = strtoul(strchr(limit, ':') + 1, NULL, 10);

    if (sg_ends_with(limit, "%"))
        slots = sg_max(partition->total_nodes * slots / 100, 1);
    return (struct group){safe_name(sg_text(memory, MAINTENANCE "%s.", partition->name)),
                          (uint32_t)slots, partition->name, partition->nodes};
}

static struct groups groups_of(const char *node, uint64_t slots, const char *partitions)
{
    struct sg_names limits = sg_split(memory, partitions, ",");
    const partition_info_msg_t *all = limits.count ? list_partitions() : NULL;
    struct groups groups = {0};

    SG_EACH (limit, &limits) {
        const partition_info_t *partition = find_partition(all, name_in(*limit));

        if (partition && has_host(partition->nodes, node)) {
            struct group group = group_of(partition, *limit);

            SG_ADD(memory, &groups, &group);
        }
    }
    if (groups.count == 0 && slots)
        SG_ADD(memory, &groups, &((struct group){MAINTENANCE, (uint32_t)slots, NULL, NULL}));
    if (!sg_pool_is_whole(memory, NULL))
        exit(complain(SG_ANSWER_FAILED, "out of memory"));
    return groups;
}

int check_partitions(const char *partitions)
{
    struct sg_names limits = sg_split(memory, partitions, ",");
    const partition_info_msg_t *all = limits.count ? list_partitions() : NULL;

    SG_EACH (limit, &limits)
        if (!find_partition(all, name_in(*limit)))
            return complain(SG_ANSWER_INVALID,
                            "[maintenance] max_concurrent names the partition %s, and Slurm has "
                            "none of that name",
                            name_in(*limit));
    return SG_ANSWER_DONE;
}

/* A node of release 1.1 takes a common slot, and counts towards its partition all the same. */
static bool counts_towards(const reserve_info_t *slot, const struct group *group)
{
    if (!sg_starts_with(slot->name, MAINTENANCE) || !slot->node_list)
        return false;
    if (group->partition)
        return has_host(group->nodes, slot->node_list);

    const char *rest = slot->name + strlen(MAINTENANCE);
    uint64_t number;

    return sg_take_number(&rest, group->slots, &number) && !*rest;
}

static uint32_t count_holders(const reserve_info_msg_t *all, const struct group *group,
                              const char *but)
{
    struct sg_names holders = {0};

    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        if (counts_towards(one, group) && !sg_equal(one->node_list, but))
            sg_names_add(memory, &holders, one->node_list);
    }
    return (uint32_t)holders.count;
}

static int take_slot(const reserve_info_msg_t *all, const char *node, const struct group *group)
{
    time_t now = all->last_update;
    resv_desc_msg_t wanted = describe_marker(
        &(struct sg_marker){.nodes = node, .since = now, .until = now + GONE_SECONDS});
    int status = group->partition && count_holders(all, group, node) >= group->slots
                     ? SG_ANSWER_TAKEN
                     : take_lease(all, group->prefix, group->slots, &wanted);

    if (status != SG_ANSWER_TAKEN)
        return status;
    return group->partition
               ? complain(SG_ANSWER_TAKEN, "no slot of the partition %s is free; it has %u",
                          group->partition, group->slots)
               : all_taken(group->prefix, group->slots);
}

int take_slots(const reserve_info_msg_t *all, const char *node, uint64_t slots,
               const char *partitions)
{
    struct groups groups = groups_of(node, slots, partitions);
    int status = SG_ANSWER_DONE;

    SG_EACH (group, &groups)
        if (!status && !find_ours(all, group->prefix, node))
            status = take_slot(all, node, group);
    return status;
}

int renew_slots(const reserve_info_msg_t *all, const char *node, bool has_failed)
{
    struct sg_markers markers = live_markers(all);
    int status = SG_ANSWER_DONE;

    SG_EACH (marker, &markers)
        if (!status && marker->kind == SG_SLOT_MARKER && sg_equal(marker->nodes, node))
            status = renew_marker(marker, has_failed ? FAILED : WORKING, all->last_update);
    return status;
}

static bool is_stuck(const reserve_info_msg_t *all, const reserve_info_t *slot, time_t seconds)
{
    struct sg_marker marker;

    if (!read_marker(slot, &marker))
        return slot->start_time + seconds < all->last_update;
    /* A slot is taken a moment before the fence is made. */
    return !has_expired(&marker, all->last_update) &&
           (marker.state == FAILED ||
            (marker.since + 60 < all->last_update && !find_ours(all, FENCE, marker.nodes)));
}

bool slots_are_stuck(const reserve_info_msg_t *all, const char *node, uint64_t slots,
                     const char *partitions, time_t seconds)
{
    struct groups groups = groups_of(node, slots, partitions);

    SG_EACH (group, &groups) {
        uint32_t stuck = 0;

        for (uint32_t i = 0; i < all->record_count; i++) {
            const reserve_info_t *one = &all->reservation_array[i];

            stuck += counts_towards(one, group) && !sg_equal(one->node_list, node) &&
                     is_stuck(all, one, seconds);
        }
        if (stuck >= group->slots)
            return true;
    }
    return false;
}
