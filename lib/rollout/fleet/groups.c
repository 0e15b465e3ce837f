/* Nodes with the same state and detail form a group, and the groups must fit on a screen. */
#include "rollout/fleet/fleet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Failures may go beyond the screen, since each needs a person. */
#define FAILED_GROUPS 10

static int compare_reasons(const struct sg_fleet_node *a, const struct sg_fleet_node *b)
{
    int order = strcmp(a->detail, b->detail);

    return order ? order : strcmp(a->pending, b->pending);
}

static int by_detail(const void *left, const void *right)
{
    const struct sg_fleet_node *a = *(struct sg_fleet_node *const *)left;
    const struct sg_fleet_node *b = *(struct sg_fleet_node *const *)right;
    int order = compare_reasons(a, b);

    /* Otherwise as they lie in the controller's list, which makes host lists cheap. */
    return order ? order : (a > b) - (a < b);
}

static int by_size(const void *left, const void *right)
{
    const struct sg_node_group *a = left, *b = right;

    if (a->nodes.count == b->nodes.count)
        return compare_reasons(a->nodes.at[0], b->nodes.at[0]);
    return a->nodes.count > b->nodes.count ? -1 : 1;
}

static const char *describe_age(struct slurmguard *guard, int64_t seconds)
{
    if (seconds >= 2 * 86400L)
        return sg_text(guard, "%" PRId64 " days", seconds / 86400);
    if (seconds >= 2 * 3600L)
        return sg_text(guard, "%" PRId64 " hours", seconds / 3600);
    return seconds >= 2 * 60L ? sg_text(guard, "%" PRId64 " minutes", seconds / 60) : "a moment";
}

static void add_what_waits(struct slurmguard *guard, struct sg_node_group *group, int64_t now)
{
    int64_t first = INT64_MAX, last = 0;

    SG_EACH (node, &group->nodes) {
        first = (*node)->pending_since < first ? (*node)->pending_since : first;
        last = (*node)->pending_since > last ? (*node)->pending_since : last;
    }
    if (first == 0)
        return;

    const char *longest = describe_age(guard, now - first);

    group->detail = sg_text(guard, "%s, for %s%s: %s", group->nodes.at[0]->pending,
                            sg_equal(longest, describe_age(guard, now - last)) ? "" : "up to ",
                            longest, group->detail);
}

static struct sg_node_groups group_by_detail(struct slurmguard *guard, struct sg_fleet_nodes *nodes,
                                             int64_t now)
{
    struct sg_node_groups groups = {0};

    qsort((void *)nodes->at, nodes->count, sizeof(struct sg_fleet_node *), by_detail);
    SG_EACH (node, nodes) {
        if (groups.count && compare_reasons(node[-1], *node) == 0)
            groups.at[groups.count - 1].nodes.count++;
        else
            SG_ADD(guard, &groups,
                   &((struct sg_node_group){{.count = 1, .at = node}, (*node)->detail}));
    }
    SG_EACH (group, &groups)
        add_what_waits(guard, group, now);
    if (groups.count)
        qsort(groups.at, groups.count, sizeof(*groups.at), by_size);
    return groups;
}

static void merge_smallest(struct slurmguard *guard, struct sg_node_groups *groups, size_t room)
{
    struct sg_node_group rest = {.detail = "various reasons; --json shows each"};

    if (groups->count <= room)
        return;
    for (size_t i = room - 1; i < groups->count; i++)
        SG_EACH (node, &groups->at[i].nodes)
            SG_ADD(guard, &rest.nodes, node);
    groups->at[room - 1] = rest;
    groups->count = room;
}

struct sg_node_groups sg_group_nodes(struct slurmguard *guard, const struct sg_fleet_nodes *nodes,
                                     size_t most, int64_t now)
{
    struct sg_fleet_nodes in_state[SG_NODE_STATE_COUNT] = {0};
    struct sg_node_groups all = {0};
    size_t states_left = 0;

    SG_EACH (node, nodes) {
        states_left += in_state[(*node)->state].count == 0;
        SG_ADD(guard, &in_state[(*node)->state], node);
    }
    for (size_t state = 0; state < SG_NODE_STATE_COUNT; state++) {
        if (in_state[state].count == 0)
            continue;

        struct sg_node_groups groups = group_by_detail(guard, &in_state[state], now);
        /* Each later state needs one. */
        size_t taken = all.count + --states_left, room = taken < most ? most - taken : 1;

        merge_smallest(guard, &groups, state == SG_NODE_FAILED ? FAILED_GROUPS : room);
        SG_EACH (group, &groups)
            SG_ADD(guard, &all, group);
    }
    return all;
}
