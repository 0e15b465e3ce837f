#include "runner/feature.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "rollout/orders/own.h"
#include "slurm/role.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/our_units.h"

#define REPORT_RETRY SG_MINUTE
/* About so many nodes look for absent ones in each round of polls. */
#define TIDYING_NODES UINT64_C(2)
#define COUNTING_SHARE 8

static void amend(struct slurmguard *guard, struct sg_entry *entry)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);
    int64_t now = sg_wall_seconds();

    entry->is_ordered = entry->request.origin && sg_equal(entry->request.origin, SG_ORDER_ORIGIN);
    SG_EACH (own, &orders) {
        if (!sg_order_asks_for(own, entry->request.name))
            continue;
        /* The reboot that completes an upgrade is part of its trial, and must not wait for another.
         */
        if (!entry->is_owed || sg_order_only_reboots(own))
            entry->soak = sg_max(entry->soak, own->soak);
        if (!own->by)
            continue;
        if (!entry->by || own->by < entry->by)
            entry->by = own->by;
        if (!entry->begin_by || own->begin_by < entry->begin_by)
            entry->begin_by = own->begin_by;
        if (sg_window_next(&sg_settings(guard)->window, now) > own->begin_by)
            entry->skips |= SG_ONLY(SG_WINDOW);
        if (now >= own->begin_by)
            entry->skips |= SG_ONLY(SG_STAGGER);
    }
}

/* Its upgrade, if the entry is a reboot that an order puts after that. */
static const struct sg_entry *find_upgrade_before(struct sg_run *run, const struct sg_entry *entry)
{
    if (entry->kind != SG_REBOOT || run->progress.phase == SG_FAILED)
        return NULL;

    struct sg_own_orders orders = sg_load_own_orders(run->guard);

    SG_EACH (own, &orders) {
        if (!sg_order_asks_for(own, SG_REBOOT_NAME) || !sg_order_asks_for(own, SG_PACKAGES_NAME))
            continue;
        SG_EACH (other, &run->queue)
            if (other->kind == SG_PACKAGES && !other->request.if_stale)
                return other;
    }
    return NULL;
}

static bool review_entry(struct sg_run *run, struct sg_entry *entry)
{
    const struct sg_entry *upgrade = find_upgrade_before(run, entry);

    if (!upgrade || !upgrade->own.obstacle)
        return true;
    entry->own_ends_at = upgrade->own_ends_at;
    return sg_wait_for(&entry->own, upgrade->own.obstacle, "the upgrade of packages goes first: %s",
                       upgrade->own.cause.text);
}

static bool review_closing(struct sg_run *run, const struct sg_draft *draft,
                           const struct sg_entry *entry, struct sg_wait *wait)
{
    struct sg_error why;

    (void)draft;
    if (find_upgrade_before(run, entry))
        return sg_wait_for(wait, SG_UNFINISHED, "the upgrade of packages goes first");
    /* The node would stay closed for that reboot, and fail. */
    return entry->kind == SG_REBOOT || run->progress.has_failed ||
           !sg_own_order_behind(run->guard, SG_REBOOT_NAME) ||
           sg_type_of(SG_REBOOT)->could_follow(run->guard, false, &why) ||
           sg_wait_for(wait, SG_PREFLIGHT, "the order's reboot could not follow: %s", why.text);
}

static bool review_fence(struct sg_run *run, const struct sg_entry *entry,
                         const struct sg_reservations *list, struct sg_wait *wait)
{
    if (run->progress.phase != SG_CLOSING)
        return true;
    /* So a withdrawal counts at once, and not only from the next poll. */
    if (entry->is_ordered && sg_end_if_withdrawn(run->guard, list, entry->request.name))
        return sg_wait_for(wait, SG_UNIT_BUSY, "the order no longer stands");
    return !sg_may_have_to_go_first(run) || sg_awaits_no_first_node(run->guard, list, wait);
}

/* Another node may have taken a slot in the same moment. */
static enum sg_readiness claim(struct sg_run *run, const struct sg_action *action,
                               struct sg_wait *wait)
{
    struct sg_reservations list;

    (void)action;
    if (!sg_may_have_to_go_first(run))
        return SG_READY;
    if (sg_list_reservations(run->guard, &run->progress.address, SG_LIST_RESERVATIONS, &list,
                             &wait->cause))
        return sg_not_yet(wait, SG_DOUBT);
    return sg_awaits_no_first_node(run->guard, &list, wait) ? SG_READY : SG_PUT_OFF;
}

/* The others learn at once that this node is done, and its jobs may outlast the deadline again. */
static bool before_sleep(struct sg_run *run, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_reservations list;
    struct sg_slurmd slurmd;

    if (!sg_has_order_to_report(guard))
        return false;
    if (sg_find_own_node(guard, &slurmd) &&
        sg_list_reservations(guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, NULL) ==
            SG_ANSWER_DONE)
        sg_follow_orders(guard, &list);
    if (!sg_has_order_to_report(guard))
        return false;
    sg_wake_at(wait, sg_now() + REPORT_RETRY);
    return true;
}

/* That costs the controller much, so the chance falls with the size of the cluster. */
static bool is_our_turn_to_tidy(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct sg_marker *order)
{
    struct sg_host_filter filter = {.nodes = order->nodes, .names_each = true};
    const char *each;
    uint64_t size = 0;

    if (sg_filter_nodes(guard, list->address, filter, &each, NULL) != SG_ANSWER_DONE)
        return false;

    struct sg_names nodes = sg_split(guard, each, ",");

    if (sg_names_has(&nodes, list->address->node))
        return sg_random(nodes.count) < TIDYING_NODES;
    /* All its own nodes may be switched off. The size takes a request, so few ask for that. */
    return sg_find_deadline(list, order->key) && sg_random(COUNTING_SHARE) == 0 &&
           sg_ask(guard, list->address, SG_COUNT_NODES, NULL, &size, NULL) == SG_ANSWER_DONE &&
           sg_random(size) < TIDYING_NODES * COUNTING_SHARE;
}

/* This node may just have reported, so it lists afresh. */
static void tidy(struct slurmguard *guard, const struct sg_address *address, const char *key)
{
    struct sg_reservations list = {0};

    sg_list_reservations(guard, address, SG_PEEK_RESERVATIONS, &list, NULL);

    struct sg_markers standing = sg_list_orders(guard, &list);
    const struct sg_marker *order = sg_find_order(&standing, key);

    if (order)
        sg_tidy_absent_nodes(guard, &list, order, NULL);
}

static void poll_orders(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_markers standing = sg_list_orders(guard, list);

    sg_remove_stray_reports(guard, list);
    if (standing.count == 0 && sg_load_own_orders(guard).count == 0)
        return;

    int lock = sg_lock_progress(guard, SG_MINUTE, NULL);

    if (lock < 0)
        return;
    sg_follow_orders(guard, list);
    close(lock);
    SG_EACH (order, &standing)
        if (is_our_turn_to_tidy(guard, list, order))
            tidy(guard, list->address, order->key);
}

/* Not by slurmguard.path, whose old settings systemd keeps after our upgrade. */
static bool apply(struct slurmguard *guard, struct sg_error *error)
{
    if (sd_booted() <= 0)
        return true;
    if (!sg_settings_in_force(guard)->fence)
        return sg_our_unit_stop(guard, SG_POLL_TIMER_UNIT, error);
    /* Each start brings a poll with it. */
    return sg_unit_is_active(guard, SG_POLL_TIMER_UNIT) ||
           sg_bus_call(guard, error, "StartUnit", NULL, "ss", SG_POLL_TIMER_UNIT, "replace");
}

/* A host may have become a node since the settings were applied. */
static void scan(struct slurmguard *guard, struct sg_scan *scan)
{
    if (scan->mode == SG_SCAN_REQUESTS && sg_is_enabled())
        apply(guard, NULL);
}

const struct sg_feature sg_orders_feature = {
    .amend = amend,
    .order_behind = sg_own_order_behind,
    .review_entry = review_entry,
    .review_closing = review_closing,
    .review_fence = review_fence,
    .review_gap = sg_has_no_stuck_first_node,
    .claim = claim,
    .needs_first_node = sg_order_needs_first_node,
    .scan = scan,
    .poll = poll_orders,
    .request_owed = sg_request_ordered_reboot,
    .before_sleep = before_sleep,
    .apply = apply,
    .withdraw = sg_forget_own_orders,
};
