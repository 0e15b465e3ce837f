#include "rollout/holds/holds.h"

#include <string.h>
#include <strings.h>

#include "slurm/slurmd.h"

/* What a command works on. */
struct target {
    struct sg_reservations list;
    const char *all, *chosen; /* host lists */
};

static const char *random_key(struct slurmguard *guard, const char *prefix)
{
    return sg_text(guard, "%s.%08x", prefix, (unsigned)sg_random(UINT32_MAX));
}

static bool is_release_of(const struct sg_marker *marker, const struct sg_marker *hold)
{
    return marker->kind == SG_RELEASE_MARKER && sg_starts_with(marker->key, hold->key) &&
           strrchr(marker->key, '.') == marker->key + strlen(hold->key);
}

static const char *released_from(struct slurmguard *guard, const struct sg_reservations *list,
                                 const struct sg_marker *hold)
{
    struct sg_names parts = {0};

    SG_EACH (marker, &list->markers)
        if (is_release_of(marker, hold))
            SG_ADD(guard, &parts, &marker->nodes);
    return sg_join(guard, &parts, ",");
}

enum sg_answer sg_find_holds(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *nodes, struct sg_holds *holds, struct sg_error *error)
{
    struct sg_host_filters filters = {0};
    struct sg_names held = {0};

    *holds = (struct sg_holds){0};
    SG_EACH (marker, &list->markers) {
        if (marker->kind != SG_HOLD_MARKER)
            continue;

        /* One that cannot be read may mean any node. */
        struct sg_host_filter filter = {.nodes = nodes,
                                        .within = *marker->nodes ? marker->nodes : SG_ALL_NODES,
                                        .without = released_from(guard, list, marker)};

        SG_ADD(guard, &filters, &filter);
        SG_ADD(guard, holds, &((struct sg_held_nodes){marker, ""}));
    }

    enum sg_answer answer =
        filters.count ? sg_ask(guard, list->address, SG_FILTER_HOSTS, &filters, &held, error)
                      : SG_ANSWER_DONE;

    for (size_t i = 0; i < held.count && i < holds->count; i++)
        holds->at[i].nodes = held.at[i];
    return sg_pool_is_whole(guard, error) ? answer : SG_ANSWER_FAILED;
}

/* The shortest form of a host list, which may name a node twice. */
static enum sg_answer shorten(struct slurmguard *guard, const struct sg_address *address,
                              const char **nodes, struct sg_error *error)
{
    return sg_filter_nodes(guard, address, (struct sg_host_filter){.nodes = *nodes}, nodes, error);
}

static enum sg_answer find_partition(struct slurmguard *guard, const struct sg_address *address,
                                     const char *name, const char **nodes, struct sg_error *error)
{
    struct sg_partitions all = {0};
    enum sg_answer answer = sg_ask(guard, address, SG_LIST_PARTITIONS, NULL, &all, error);

    if (answer != SG_ANSWER_DONE)
        return answer;
    SG_EACH (partition, &all) {
        if (!sg_equal(partition->name, name))
            continue;
        *nodes = partition->nodes;
        if (**nodes)
            return SG_ANSWER_DONE;
        sg_explain(error, "the partition %s has no nodes", name);
        return SG_ANSWER_INVALID;
    }
    sg_explain(error, "Slurm has no partition \"%s\"", name);
    return SG_ANSWER_INVALID;
}

static bool is_of_all(struct sg_selection selection)
{
    return strcasecmp(selection.nodes, SG_ALL_NODES) == 0;
}

static enum sg_answer find_target(struct slurmguard *guard, struct sg_selection selection,
                                  struct target *target, struct sg_error *error)
{
    const struct sg_address *address = sg_address_for_commands(guard);
    enum sg_answer answer =
        sg_ask(guard, address, SG_LIST_NODES, NULL, (void *)&target->all, error);

    if (answer != SG_ANSWER_DONE)
        return answer;
    target->chosen = is_of_all(selection) ? target->all : selection.nodes;
    answer = *selection.partition
                 ? find_partition(guard, address, selection.partition, &target->chosen, error)
                 : shorten(guard, address, &target->chosen, error);
    return answer
               ? answer
               : sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &target->list, error);
}

static enum sg_answer remove_releases(struct slurmguard *guard, const struct sg_reservations *list,
                                      const struct sg_marker *hold, struct sg_error *error)
{
    enum sg_answer answer = SG_ANSWER_DONE;

    SG_EACH (marker, &list->markers)
        if (answer == SG_ANSWER_DONE && is_release_of(marker, hold))
            answer = sg_remove_reservation(guard, list->address, marker->name, error);
    return answer;
}

/* It takes in the earlier ones, so that releasing nodes one by one does not pile them up. */
static enum sg_answer add_release(struct slurmguard *guard, const struct sg_reservations *list,
                                  const struct sg_held_nodes *held, struct sg_error *error)
{
    struct sg_marker release = {
        .kind = SG_RELEASE_MARKER,
        .key = random_key(guard, held->hold->key),
        .nodes = sg_text(guard, "%s,%s", held->nodes, released_from(guard, list, held->hold)),
        .since = list->now,
        .until = held->hold->until};
    enum sg_answer answer = shorten(guard, list->address, &release.nodes, error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_make_marker(guard, list->address, &release, error);
    return answer ? answer : remove_releases(guard, list, held->hold, error);
}

static bool is_of_a_hold(const struct sg_marker *release, const struct sg_holds *holds)
{
    SG_EACH (held, holds)
        if (*held->nodes && is_release_of(release, held->hold))
            return true;
    return false;
}

/* It looks afresh: releases at the same moment may have left a hold with no node between them. */
static enum sg_answer remove_spent(struct slurmguard *guard, const struct target *target,
                                   struct sg_error *error)
{
    struct sg_reservations list;
    struct sg_holds holds = {0};
    struct sg_names spent = {0};
    enum sg_answer answer =
        sg_list_reservations(guard, target->list.address, SG_LIST_RESERVATIONS, &list, error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_find_holds(guard, &list, target->all, &holds, error);
    /* The holds first, or their nodes would be held again for a moment. */
    SG_EACH (held, &holds)
        if (!*held->nodes)
            SG_ADD(guard, &spent, &held->hold->name);
    SG_EACH (marker, &list.markers)
        if (marker->kind == SG_RELEASE_MARKER && !is_of_a_hold(marker, &holds))
            SG_ADD(guard, &spent, &marker->name);
    SG_EACH (marker, &list.expired)
        if (marker->kind == SG_HOLD_MARKER || marker->kind == SG_RELEASE_MARKER)
            SG_ADD(guard, &spent, &marker->name);
    SG_EACH (name, &spent)
        if (answer == SG_ANSWER_DONE)
            answer = sg_remove_reservation(guard, list.address, *name, error);
    return answer;
}

static enum sg_answer release(struct slurmguard *guard, const struct target *target,
                              struct sg_names *released, struct sg_error *error)
{
    const struct sg_reservations *list = &target->list;
    struct sg_holds chosen = {0}, all = {0};
    enum sg_answer answer = sg_find_holds(guard, list, target->chosen, &chosen, error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_find_holds(guard, list, target->all, &all, error);
    for (size_t i = 0; answer == SG_ANSWER_DONE && i < chosen.count && i < all.count; i++) {
        const struct sg_held_nodes *held = &chosen.at[i];

        if (!*held->nodes)
            continue;
        SG_ADD(guard, released, &held->nodes);
        answer = sg_equal(held->nodes, all.at[i].nodes)
                     ? sg_remove_reservation(guard, list->address, held->hold->name, error)
                     : add_release(guard, list, held, error);
    }
    return answer ? answer : remove_spent(guard, target, error);
}

enum sg_answer sg_release_holds(struct slurmguard *guard, struct sg_selection selection,
                                const char **released, struct sg_error *error)
{
    struct sg_names parts = {0};
    struct target target;
    enum sg_answer answer = find_target(guard, selection, &target, error);

    if (answer == SG_ANSWER_DONE)
        answer =
            sg_filter_nodes(guard, target.list.address,
                            (struct sg_host_filter){.nodes = target.chosen, .within = target.all},
                            &target.chosen, error);
    if (answer == SG_ANSWER_DONE)
        answer = release(guard, &target, &parts, error);
    *released = sg_join(guard, &parts, ",");
    return answer || parts.count < 2 ? answer
                                     : shorten(guard, target.list.address, released, error);
}

static enum sg_answer remove_gaps(struct slurmguard *guard, const struct target *target,
                                  struct sg_error *error)
{
    const struct sg_reservations *list = &target->list;
    struct sg_names held;
    enum sg_answer answer = sg_list_gap_members(guard, list, target->chosen, &held, error);

    for (size_t i = 0; answer == SG_ANSWER_DONE && i < held.count; i++)
        if (*held.at[i])
            answer = sg_leave_gap(guard, list->address, &list->gaps.at[i], held.at[i], error);
    return answer;
}

static enum sg_answer check_nodes(struct slurmguard *guard, const struct target *target,
                                  struct sg_error *error)
{
    struct sg_host_filter filter = {.nodes = target->chosen, .without = target->all};
    const char *unknown;
    enum sg_answer answer = sg_filter_nodes(guard, target->list.address, filter, &unknown, error);

    if (answer != SG_ANSWER_DONE || !*unknown)
        return answer;
    sg_explain(error, "Slurm knows no node \"%s\"", unknown);
    return SG_ANSWER_INVALID;
}

enum sg_answer sg_make_hold(struct slurmguard *guard, struct sg_selection selection,
                            struct sg_marker *hold, struct sg_error *error)
{
    struct target target;
    enum sg_answer answer = find_target(guard, selection, &target, error);

    if (answer == SG_ANSWER_DONE)
        answer = check_nodes(guard, &target, error);
    if (answer != SG_ANSWER_DONE)
        return answer;
    hold->kind = SG_HOLD_MARKER;
    hold->key = random_key(guard, sg_text(guard, "%.32s", hold->who));
    hold->nodes = is_of_all(selection) ? SG_ALL_NODES : target.chosen;
    if (hold->until)
        hold->until += target.list.now - hold->since;
    hold->since = target.list.now;
    /* The new hold first, so that no node is free in between. */
    answer = sg_make_marker(guard, target.list.address, hold, error);
    if (answer == SG_ANSWER_DONE)
        answer = release(guard, &target, &(struct sg_names){0}, error);
    return answer ? answer : remove_gaps(guard, &target, error);
}
