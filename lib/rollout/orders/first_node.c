#include "rollout/orders/own.h"

#include <string.h>

#include "runner/slots.h"

/* An order with an upgrade has its trial instead, and a reboot that was typed waits for no node. */
static bool has_reboot_of_order(struct slurmguard *guard)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);
    bool only_reboots = false;

    SG_EACH (own, &orders)
        only_reboots |= sg_order_only_reboots(own);

    const struct sg_request *reboot = only_reboots ? sg_load_request(guard, SG_REBOOT_NAME) : NULL;

    return reboot && sg_equal(reboot->origin, SG_ORDER_ORIGIN);
}

bool sg_may_have_to_go_first(struct sg_run *run)
{
    const struct sg_progress *progress = &run->progress;

    return progress->plan.count == 1 && sg_is_maintenance(progress->plan.at->kind) &&
           !progress->has_failed && has_reboot_of_order(run->guard);
}

/* The order, if it has only reboots and no node has met it yet; else NULL. */
static const struct sg_marker *find_unmet_order(struct slurmguard *guard,
                                                const struct sg_reservations *list,
                                                const struct sg_own_order *own)
{
    struct sg_markers standing = sg_list_orders(guard, list);
    const struct sg_marker *order = sg_find_order(&standing, own->key);

    return order && sg_order_only_reboots(own) && !*sg_reported(guard, list, order, SG_MET) ? order
                                                                                            : NULL;
}

bool sg_order_needs_first_node(struct slurmguard *guard, const struct sg_entry *entry,
                               const struct sg_reservations *list)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);

    SG_EACH (own, &orders)
        if (sg_is_maintenance(entry->kind) && find_unmet_order(guard, list, own))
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
                                      const struct sg_marker *order, bool only_stuck)
{
    const struct sg_marker *own = NULL;
    struct sg_names nodes = {0};

    SG_EACH (slot, &list->markers)
        if (slot->kind == SG_SLOT_MARKER && sg_is_own(list, slot->nodes))
            own = slot;
    SG_EACH (slot, &list->markers)
        if (slot->kind == SG_SLOT_MARKER && slot->since >= order->since && *slot->nodes &&
            !sg_is_own(list, slot->nodes) && (!own || precedes(slot, own)) &&
            (!only_stuck || sg_is_slot_stuck(list, slot)))
            sg_names_add(guard, &nodes, slot->nodes);
    return sg_join(guard, &nodes, ",");
}

static bool finds_no_first_node(struct slurmguard *guard, const struct sg_reservations *list,
                                bool only_stuck, struct sg_wait *wait)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);

    SG_EACH (own, &orders) {
        const struct sg_marker *order = find_unmet_order(guard, list, own);

        if (!order)
            continue;

        struct sg_host_filter filter = {.nodes = find_earlier_nodes(guard, list, order, only_stuck),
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

bool sg_awaits_no_first_node(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_wait *wait)
{
    return finds_no_first_node(guard, list, false, wait);
}

bool sg_has_no_stuck_first_node(struct sg_run *run, const struct sg_entry *entry,
                                const struct sg_reservations *list, struct sg_wait *wait)
{
    return !sg_is_maintenance(entry->kind) || finds_no_first_node(run->guard, list, true, wait);
}
