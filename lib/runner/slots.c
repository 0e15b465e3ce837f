#include "runner/slots.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A slot is taken a moment before the fence is made. */
#define FENCE_FOLLOWS_SECONDS 60

/* Nodes that share a limit. */
struct group {
    const char *partition; /* "" for the common slots */
    const char *key;       /* of their slots */
    uint64_t slots;
    const char *nodes; /* a host list, or SG_ALL_NODES */
};

struct groups SG_LIST_OF(struct group);

/* `limit` is "NAME:N" or "NAME:N%". */
static const char *name_in(struct slurmguard *guard, const char *limit)
{
    return sg_text(guard, "%.*s", (int)strcspn(limit, ":"), limit);
}

static const struct sg_partition *find_partition(const struct sg_partitions *all, const char *name)
{
    SG_EACH (partition, all)
        if (sg_equal(partition->name, name))
            return partition;
    return NULL;
}

static enum sg_answer find_groups(struct slurmguard *guard, const struct sg_address *address,
                                  struct sg_slot_limits limits, struct groups *groups,
                                  struct sg_error *error)
{
    struct sg_names named = sg_split(guard, limits.partitions, ",");
    struct sg_partitions all = {0};
    enum sg_answer answer = named.count
                                ? sg_ask(guard, address, SG_LIST_PARTITIONS, NULL, &all, error)
                                : SG_ANSWER_DONE;

    *groups = (struct groups){0};
    SG_EACH (limit, &named) {
        const struct sg_partition *partition = find_partition(&all, name_in(guard, *limit));

        if (!partition || !partition->has_node)
            continue;

        uint64_t slots = strtoul(strchr(*limit, ':') + 1, NULL, 10);

        if (sg_ends_with(*limit, "%"))
            slots = sg_max(partition->node_count * slots / 100, 1);
        SG_ADD(guard, groups,
               &((struct group){partition->name, sg_safe_key(guard, partition->name), slots,
                                partition->nodes}));
    }
    if (groups->count == 0 && limits.common)
        SG_ADD(guard, groups, &((struct group){"", "", limits.common, SG_ALL_NODES}));
    return sg_pool_is_whole(guard, error) ? answer : SG_ANSWER_FAILED;
}

enum sg_answer sg_check_partitions(struct slurmguard *guard, const struct sg_address *address,
                                   const char *partitions, struct sg_error *error)
{
    struct sg_names named = sg_split(guard, partitions, ",");
    struct sg_partitions all = {0};

    if (named.count && sg_ask(guard, address, SG_LIST_PARTITIONS, NULL, &all, error))
        return SG_ANSWER_FAILED;
    SG_EACH (limit, &named) {
        if (!find_partition(&all, name_in(guard, *limit))) {
            sg_explain(error,
                       "[maintenance] max_concurrent names the partition %s, and Slurm has none "
                       "of that name",
                       name_in(guard, *limit));
            return SG_ANSWER_INVALID;
        }
    }
    return SG_ANSWER_DONE;
}

static bool is_slot_of(const struct sg_marker *marker, const struct group *group)
{
    return marker->kind == SG_SLOT_MARKER && sg_equal(marker->key, group->key);
}

static enum sg_answer take_slot(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct group *group, enum sg_marker_state state,
                                struct sg_error *error)
{
    struct sg_marker slot = {.kind = SG_SLOT_MARKER,
                             .key = group->key,
                             .state = state,
                             .nodes = list->address->node,
                             .since = list->now,
                             .until = list->now + SG_GONE_SECONDS};

    SG_EACH (marker, &list->markers)
        if (is_slot_of(marker, group) && sg_is_own(list, marker->nodes))
            return SG_ANSWER_DONE;

    enum sg_answer answer = sg_make_slot(guard, list, &slot, group->slots, error);

    if (answer == SG_ANSWER_TAKEN && *group->partition)
        sg_explain(error, "no slot of the partition %s is free; it has %" PRIu64, group->partition,
                   group->slots);
    return answer;
}

static enum sg_answer take_slots(struct slurmguard *guard, const struct sg_reservations *list,
                                 struct sg_slot_limits limits, enum sg_marker_state state,
                                 struct sg_error *error)
{
    struct groups groups;
    enum sg_answer answer = find_groups(guard, list->address, limits, &groups, error);

    SG_EACH (group, &groups)
        if (answer == SG_ANSWER_DONE)
            answer = take_slot(guard, list, group, state, error);
    return answer;
}

enum sg_answer sg_take_slots(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_slot_limits limits, struct sg_error *error)
{
    return take_slots(guard, list, limits, SG_MARKED_BEGUN, error);
}

void sg_keep_slots(struct slurmguard *guard, const struct sg_reservations *list,
                   struct sg_slot_limits limits, bool has_failed)
{
    enum sg_marker_state state = has_failed ? SG_MARKED_FAILED : SG_MARKED_BEGUN;
    bool has_slot = false;

    SG_EACH (marker, &list->markers) {
        if (marker->kind == SG_SLOT_MARKER && sg_is_own(list, marker->nodes)) {
            has_slot = true;
            sg_renew_marker(guard, list, marker, state, NULL);
        }
    }
    if (!has_slot)
        take_slots(guard, list, limits, state, NULL);
}

bool sg_has_failed_slot(const struct sg_reservations *list)
{
    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_SLOT_MARKER && marker->state == SG_MARKED_FAILED)
            return true;
    return false;
}

static bool has_lost_its_fence(const struct sg_reservations *list, const struct sg_marker *slot)
{
    SG_EACH (fence, &list->fences)
        if (sg_equal(fence->nodes, slot->nodes))
            return false;
    return slot->since + FENCE_FOLLOWS_SECONDS < list->now;
}

bool sg_is_slot_stuck(const struct sg_reservations *list, const struct sg_marker *slot)
{
    return slot->state == SG_MARKED_FAILED || has_lost_its_fence(list, slot);
}

enum sg_answer sg_check_slots(struct slurmguard *guard, const struct sg_reservations *list,
                              struct sg_slot_limits limits, struct sg_error *error)
{
    struct groups groups;
    enum sg_answer answer = find_groups(guard, list->address, limits, &groups, error);

    if (answer != SG_ANSWER_DONE)
        return answer;
    SG_EACH (group, &groups) {
        uint64_t stuck = 0;

        SG_EACH (marker, &list->markers)
            stuck += is_slot_of(marker, group) && !sg_is_own(list, marker->nodes) &&
                     sg_is_slot_stuck(list, marker);
        if (stuck >= group->slots)
            return SG_ANSWER_STUCK;
    }
    return SG_ANSWER_DONE;
}

bool sg_has_room_beside(struct slurmguard *guard, const struct sg_reservations *list,
                        struct sg_slot_limits limits, const char *coming)
{
    struct sg_names out = {0}, found = {0};
    struct sg_host_filters filters = {0};
    struct groups groups;

    if (find_groups(guard, list->address, limits, &groups, NULL) != SG_ANSWER_DONE)
        return false;
    if (*coming)
        SG_ADD(guard, &out, &coming);
    SG_EACH (fence, &list->fences)
        SG_ADD(guard, &out, &fence->nodes);
    SG_EACH (group, &groups)
        SG_ADD(guard, &filters,
               (&(struct sg_host_filter){sg_join(guard, &out, ","), group->nodes, "", true}));
    if (out.count && filters.count &&
        sg_ask(guard, list->address, SG_FILTER_HOSTS, &filters, &found, NULL) != SG_ANSWER_DONE)
        return false;
    for (size_t i = 0; i < found.count && i < groups.count; i++) {
        struct sg_names each = sg_split(guard, found.at[i], ","), distinct = {0};

        SG_EACH (name, &each)
            if (distinct.count < groups.at[i].slots)
                sg_names_add(guard, &distinct, *name);
        if (distinct.count >= groups.at[i].slots)
            return false;
    }
    return true;
}

bool sg_is_slot_of_deleted_node(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct sg_marker *marker)
{
    struct sg_address holder = sg_address_of(list->address, marker->nodes);
    struct sg_partitions partitions;
    uint64_t presence;

    if (marker->kind != SG_SLOT_MARKER || !*marker->nodes || !has_lost_its_fence(list, marker) ||
        sg_ask(guard, &holder, SG_PEEK_PRESENCE, NULL, &presence, NULL) || presence != SG_IS_GONE ||
        sg_ask(guard, &holder, SG_LIST_PARTITIONS, NULL, &partitions, NULL))
        return false;
    /* One that is only powered down is still in its partition. */
    SG_EACH (partition, &partitions)
        if (partition->has_node)
            return false;
    return true;
}
