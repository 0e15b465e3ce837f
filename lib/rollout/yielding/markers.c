#include "rollout/yielding/markers.h"

/* Only one marker can have this key, so that only one job yields for an untried update. */
#define FIRST_KEY "first"

static bool name_each(struct slurmguard *guard, const struct sg_reservations *list,
                      const char *nodes, struct sg_names *names, struct sg_error *error)
{
    const char *each;

    if (sg_filter_nodes(guard, list->address,
                        (struct sg_host_filter){nodes, SG_ALL_NODES, "", true}, &each, error))
        return false;
    *names = sg_split(guard, each, ",");
    return true;
}

const struct sg_marker *sg_find_yield_marker(const struct sg_reservations *list, const char *node)
{
    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_YIELD_MARKER && sg_equal(marker->who, node))
            return marker;
    return NULL;
}

const struct sg_marker *sg_find_invitation(struct slurmguard *guard,
                                           const struct sg_reservations *list, const char *nodes)
{
    struct sg_names names = {0};

    SG_EACH (marker, &list->markers) {
        if (marker->kind != SG_YIELD_MARKER || marker->since + SG_JOINING_SECONDS <= list->now)
            continue;
        if (!names.count && !name_each(guard, list, nodes, &names, NULL))
            return NULL;
        if (sg_names_has(&names, marker->who))
            return marker;
    }
    return NULL;
}

const char *sg_list_yielding_nodes(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_names lists = {0};

    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_YIELD_MARKER && *marker->nodes)
            sg_names_add(guard, &lists, marker->nodes);
    return sg_join(guard, &lists, ",");
}

static const char *list_closed_nodes(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_names lists = {0};

    SG_EACH (gap, &list->gaps)
        if (gap->start <= list->now && gap->end > list->now)
            SG_ADD(guard, &lists, &gap->nodes);
    return sg_join(guard, &lists, ",");
}

bool sg_find_missing_nodes(struct slurmguard *guard, const struct sg_reservations *list,
                           const char *nodes, const char **missing, struct sg_error *error)
{
    struct sg_names tied = {0}, names, ready = {0};

    sg_names_add(guard, &tied, nodes);
    for (size_t known = 0; known < tied.count;) {
        known = tied.count;
        ready = (struct sg_names){0};
        if (!name_each(guard, list, sg_join(guard, &tied, ","), &names, error))
            return false;
        SG_EACH (marker, &list->markers) {
            if (marker->kind != SG_YIELD_MARKER || !sg_names_has(&names, marker->who))
                continue;
            SG_ADD(guard, &ready, &marker->who);
            sg_names_add(guard, &tied, marker->nodes);
        }
    }

    struct sg_host_filter wanted = {sg_join(guard, &tied, ","), SG_ALL_NODES,
                                    sg_join(guard, &ready, ","), false};

    if (sg_filter_nodes(guard, list->address, wanted, missing, error))
        return false;
    /* A hold removes the gap of a node at once, and its marker only later. */
    wanted.without = list_closed_nodes(guard, list);
    return **missing ||
           sg_filter_nodes(guard, list->address, wanted, missing, error) == SG_ANSWER_DONE;
}

enum sg_answer sg_make_yield_marker(struct slurmguard *guard, const struct sg_reservations *list,
                                    const char *nodes, const struct sg_marker *invitation,
                                    bool goes_first, struct sg_error *error)
{
    const char *node = list->address->node;
    int64_t since = invitation ? invitation->since : list->now;
    struct sg_marker marker = {.kind = SG_YIELD_MARKER,
                               .key = goes_first && !invitation ? FIRST_KEY
                                                                : sg_text(guard, "node-%s", node),
                               .nodes = nodes,
                               .since = since,
                               .until = since + SG_YIELDING_SECONDS,
                               .who = node};

    /* It would keep the name. */
    SG_EACH (old, &list->expired)
        if (old->kind == SG_YIELD_MARKER && sg_equal(old->key, sg_safe_key(guard, marker.key)))
            sg_remove_reservation(guard, list->address, old->name, NULL);
    return sg_make_marker(guard, list->address, &marker, error);
}

bool sg_remove_yield_marker(struct slurmguard *guard, const struct sg_address *address)
{
    struct sg_reservations list;

    if (sg_list_reservations(guard, address, SG_PEEK_RESERVATIONS, &list, NULL) != SG_ANSWER_DONE)
        return false;
    SG_EACH (old, &list.expired)
        SG_ADD(guard, &list.markers, old);

    const struct sg_marker *own = sg_find_yield_marker(&list, address->node);

    return !own || sg_remove_reservation(guard, address, own->name, NULL) == SG_ANSWER_DONE;
}
