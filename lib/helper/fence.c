/* Closing and opening the node. Each operation can be repeated. */
#include <stdlib.h>

#include "base/clock.h"
#include "helper/holds.h"
#include "helper/power.h"
#include "helper/slots.h"

/* A fence is extended by this much extra, as each change cuts a backfill cycle short. */
#define MOST_SPARE_SECONDS 300

/* The controller does not end a marker. Returns the list as it is afterwards. */
static const reserve_info_msg_t *remove_expired_markers(const reserve_info_msg_t *all)
{
    bool has_changed = false;

    for (uint32_t i = 0; i < all->record_count; i++) {
        struct sg_marker marker;

        if (!read_marker(&all->reservation_array[i], &marker) ||
            !has_expired(&marker, all->last_update))
            continue;
        has_changed |= (marker.kind == SG_POWER_MARKER ? let_power_down(&marker)
                                                       : remove_marker(&marker)) == SG_ANSWER_DONE;
    }
    forget_complaint();
    return has_changed ? list_reservations() : all;
}

/* The one that ends last. It may have expired a moment ago. */
static const reserve_info_t *find_fence(const reserve_info_msg_t *all, const char *node)
{
    const reserve_info_t *found = NULL;

    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];

        if ((is_ours(one, FENCE, node) || is_ours(one, SLOT, node) ||
             (is_ours(one, MAINTENANCE, node) && !read_marker(one, &(struct sg_marker){0}))) &&
            (!found || one->end_time > found->end_time))
            found = one;
    }
    return found;
}

static int lift_all(const reserve_info_msg_t *all, const char *node, bool gap_too, uint64_t *count)
{
    const struct sg_marker *power = find_marker(all, SG_POWER_MARKER, node);
    /* The fence first: if the rest fails, the node must not be closed without its slot. */
    const char *const kinds[] = {FENCE, SLOT, MAINTENANCE, gap_too ? GAP : NULL, NULL};
    int status = SG_ANSWER_DONE;

    for (const char *const *kind = kinds; *kind; kind++) {
        for (uint32_t i = 0; !status && i < all->record_count; i++) {
            if (is_ours(&all->reservation_array[i], *kind, node)) {
                status = lift(&all->reservation_array[i]);
                ++*count;
            }
        }
    }
    *count += power != NULL;
    return power && !status ? let_power_down(power) : status;
}

static time_t spare_seconds(const struct sg_fence_order *order)
{
    return order->is_for_maintenance ? (time_t)sg_min(order->seconds / 2, MOST_SPARE_SECONDS) : 0;
}

static int make_fence(char *node, const struct sg_fence_order *order)
{
    char *name = safe_name(sg_text(memory, FENCE "%s", node));
    time_t seconds = (time_t)order->seconds + spare_seconds(order);
    resv_desc_msg_t wanted = new_reservation(node, (uint32_t)(seconds + 59) / 60, order->over_jobs);
    int status = create(&wanted, name);

    return status == SG_ANSWER_TAKEN
               ? complain(SG_ANSWER_DENIED, "the reservation %s exists and is not this node's",
                          name)
               : status;
}

static int extend_fence(const reserve_info_t *fence, const struct sg_fence_order *order, time_t now)
{
    bool is_slot = sg_starts_with(fence->name, SLOT);
    time_t spare = is_slot ? SG_SLOT_SECONDS / 2 : spare_seconds(order);
    time_t end = now + (time_t)sg_max(order->seconds, is_slot ? SG_SLOT_SECONDS / 2 : 0);

    return fence->end_time >= end ? SG_ANSWER_DONE
                                  : reschedule(fence, 0, end + spare, order->over_jobs);
}

/* The slot is the fence. */
static int close_for_restart(const reserve_info_msg_t *all, char *node,
                             const struct sg_fence_order *order, const reserve_info_t *fence)
{
    if (order->slots && !find_ours(all, SLOT, node)) {
        resv_desc_msg_t wanted = new_reservation(
            node, (uint32_t)sg_max(order->seconds + 59, SG_SLOT_SECONDS) / 60, order->over_jobs);
        int status = take_lease(all, SLOT, (uint32_t)order->slots, &wanted);

        if (status != SG_ANSWER_TAKEN)
            return status;
        if (order->needs_slot)
            return all_taken(SLOT, (uint32_t)order->slots);
    }
    return fence ? extend_fence(fence, order, all->last_update) : make_fence(node, order);
}

/* The slot first. A plain no leaves neither behind. */
static int close_for_maintenance(const reserve_info_msg_t *all, char *node,
                                 const struct sg_fence_order *order, const reserve_info_t *fence)
{
    int status = take_slots(all, node, order->slots, order->partitions);
    bool may_have_slot = !status || *order->partitions;

    if (!status)
        status = fence ? extend_fence(fence, order, all->last_update) : make_fence(node, order);
    if (status && status != SG_ANSWER_FAILED && may_have_slot &&
        lift_all(list_reservations(), node, false, &(uint64_t){0}) != SG_ANSWER_DONE)
        return SG_ANSWER_FAILED;
    return status;
}

/* The fence first: a node that has lost its slot to another must stay closed all the same. */
static int stay_closed_for_maintenance(const reserve_info_msg_t *all, char *node,
                                       const struct sg_fence_order *order,
                                       const reserve_info_t *fence)
{
    int status = fence ? extend_fence(fence, order, all->last_update) : make_fence(node, order);

    if (status)
        return status;
    if (find_ours(all, MAINTENANCE, node))
        renew_slots(all, node, order->has_failed);
    else
        take_slots(all, node, order->slots, order->partitions);
    forget_complaint();
    return SG_ANSWER_DONE;
}

int raise_fence(char *node, char **arguments)
{
    struct sg_fence_order order;

    object_argument(arguments[0], &sg_fence_order_schema, &order);

    const reserve_info_msg_t *all = list_reservations();
    int status = order.obeys_hold ? refuse_if_held(all, node) : SG_ANSWER_DONE;

    if (status)
        return status;
    if (order.is_for_maintenance)
        all = remove_expired_markers(all);

    const reserve_info_t *fence = find_fence(all, node);
    time_t now = all->last_update;
    bool was_up = fence && fence->end_time > now;

    status = !order.is_for_maintenance ? close_for_restart(all, node, &order, fence)
             : order.needs_slot        ? close_for_maintenance(all, node, &order, fence)
                                       : stay_closed_for_maintenance(all, node, &order, fence);
    if (status)
        return status;
    return answer(&sg_fence_report_schema,
                  &(struct sg_fence_report){
                      .was_up = was_up,
                      .age = was_up && now > fence->start_time ? now - fence->start_time : 0,
                      .is_held = find_marker(all, SG_HOLD_MARKER, node),
                      .saves_power = order.is_for_maintenance && saves_power(),
                      .power_fault = order.is_for_maintenance ? keep_on(all, node) : NULL,
                      .reservations = all->record_count,
                  });
}

int check_maintenance(char *node, char **arguments)
{
    const char *power_fault = why_not_kept_on(node);

    return power_fault ? complain(SG_ANSWER_DENIED, "%s", power_fault)
                       : check_partitions(arguments[0]);
}

int lift_reservations(char *node, char **arguments)
{
    struct sg_number count = {0};
    int status = lift_all(list_reservations(), node, number_argument(arguments[0]), &count.value);

    return status ? status : answer(&sg_number_schema, &count);
}

static int answer_count(const reserve_info_msg_t *all, const char *node)
{
    struct sg_number count = {find_marker(all, SG_POWER_MARKER, node) != NULL};

    for (uint32_t i = 0; i < all->record_count; i++)
        count.value += is_ours(&all->reservation_array[i], PREFIX, node);
    return answer(&sg_number_schema, &count);
}

int count_reservations(char *node, char **arguments)
{
    (void)arguments;
    return answer_count(list_reservations(), node);
}

int tidy_reservations(char *node, char **arguments)
{
    (void)arguments;
    return answer_count(remove_expired_markers(list_reservations()), node);
}
