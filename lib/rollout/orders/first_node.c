#include "rollout/orders/first_node.h"

#include <string.h>

#include "rollout/orders/own.h"

/* An upgrade has its trial instead. */
static bool only_reboots(const struct sg_own_order *own)
{
    return sg_order_asks_for(own, SG_REBOOT_NAME) && own->requests.count == 1;
}

bool sg_may_have_to_go_first(struct sg_run *run)
{
    const struct sg_progress *progress = &run->progress;

    if (progress->plan.count != 1 || progress->plan.at->kind != SG_REBOOT || progress->has_failed)
        return false;

    struct sg_own_orders orders = sg_load_own_orders(run->guard);

    SG_EACH (own, &orders)
        if (only_reboots(own))
            return true;
    return false;
}

/* The order, if it has only reboots and no node has met it yet; else NULL. */
static const struct sg_marker *find_unmet_order(struct slurmguard *guard,
                                                const struct sg_reservations *list,
                                                const struct sg_own_order *own)
{
    struct sg_markers standing = sg_list_orders(guard, list);
    const struct sg_marker *order = sg_find_order(&standing, own->key);

    return order && only_reboots(own) && !*sg_reported(guard, list, order, SG_MET) ? order : NULL;
}

bool sg_order_needs_first_node(struct slurmguard *guard, const struct sg_entry *entry,
                               const struct sg_reservations *list)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);

    SG_EACH (own, &orders)
        if (entry->kind == SG_REBOOT && find_unmet_order(guard, list, own))
            return true;
    return false;
}

static bool precedes(const struct sg_marker *slot, const struct sg_marker *other)
{
    return slot->since != other->since ? slot->since < other->since
                                       : strcmp(slot->nodes, other->nodes) < 0;
}

/* The nodes that have taken a slot since the order, and before this one. */
static const char *find_earlier_nodes(struct slurmguard *guard, const struct sg_reservations *list,
                                      const struct sg_marker *order)
{
    const struct sg_marker *own = NULL;
    struct sg_names nodes = {0};

    SG_EACH (slot, &list->markers)
        if (slot->kind == SG_SLOT_MARKER && sg_is_own(list, slot->nodes))
            own = slot;
    SG_EACH (slot, &list->markers)
        if (slot->kind == SG_SLOT_MARKER && slot->since >= order->since && *slot->nodes &&
            !sg_is_own(list, slot->nodes) && (!own || precedes(slot, own)))
            sg_names_add(guard, &nodes, slot->nodes);
    return sg_join(guard, &nodes, ",");
}

bool sg_awaits_no_first_node(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_wait *wait)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);

    SG_EACH (own, &orders) {
        const struct sg_marker *order = find_unmet_order(guard, list, own);

        if (!order)
            continue;

        struct sg_host_filter filter = {.nodes = find_earlier_nodes(guard, list, order),
                                        .within = order->nodes};
        const char *first = "";

        if (*filter.nodes && sg_filter_nodes(guard, list->address, filter, &first, &wait->cause))
            return sg_blocked(wait, SG_DOUBT);
        if (*first)
            return sg_wait_for(wait, SG_NO_SLOT,
                               "%s is the first node of the order, and has yet to come back well",
                               sg_short_line(guard, first));
    }
    return true;
}
