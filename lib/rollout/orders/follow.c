/* A node's exchange with the controller: it takes new orders, and reports how they have ended. */
#include "rollout/orders/own.h"

#include "runner/actions.h"
#include "runner/queue.h"
#include "runner/recovery.h"
#include "runner/wake.h"

#define GAP_FOLLOWS (5 * SG_MINUTE)

static bool has_failed(struct slurmguard *guard)
{
    struct sg_progress progress;

    return sg_progress_load(guard, &progress, NULL) && progress.phase == SG_FAILED;
}

bool sg_has_order_to_report(struct slurmguard *guard)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);
    bool has_news = false;

    SG_EACH (own, &orders) {
        sg_review_own_order(guard, own);
        has_news |= (own->outcome != SG_OWED && !own->is_reported) ||
                    (!own->is_failure_reported && has_failed(guard));
    }
    return sg_save_own_orders(guard, &orders) && has_news;
}

static bool end_request(struct slurmguard *guard, const char *name)
{
    const struct sg_request *request = sg_load_request(guard, name);

    if (!request || !sg_equal(request->origin, SG_ORDER_ORIGIN) ||
        !sg_end_request(guard, request, SLURMGUARD_REFUSED, "its order no longer stands",
                        &(struct sg_wait){0}))
        return false;
    sg_refresh_runner(guard);
    return true;
}

bool sg_end_if_withdrawn(struct slurmguard *guard, const struct sg_reservations *list,
                         const char *name)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);
    struct sg_markers standing = sg_list_orders(guard, list);
    /* It may be of an order that could not be stored. */
    bool is_withdrawn = standing.count == 0;

    SG_EACH (own, &orders) {
        if (!sg_names_has(&own->requests, name))
            continue;
        if (sg_find_order(&standing, own->key))
            return false;
        is_withdrawn = true;
    }
    return is_withdrawn && sg_pool_is_whole(guard, NULL) && end_request(guard, name);
}

/* What the controller has of this node, for one order. */
struct standing {
    bool is_listed, is_done, has_dropped;
};

static bool find_standing(struct slurmguard *guard, const struct sg_reservations *list,
                          const struct sg_marker *order, struct standing *standing)
{
    const char *node = list->address->node;
    struct sg_host_filter filters[] = {
        {node, order->nodes, "", false},
        {node, sg_reported_done(guard, list, order), "", false},
        {node, sg_reported(guard, list, order, SG_DROPPED), "", false}};
    struct sg_names found = {0};

    if (sg_ask(guard, list->address, SG_FILTER_HOSTS,
               &(struct sg_host_filters){.count = SG_COUNT(filters), .at = filters}, &found,
               NULL) ||
        found.count != SG_COUNT(filters))
        return false;
    *standing = (struct standing){*found.at[0] != '\0', *found.at[1] != '\0', *found.at[2] != '\0'};
    return true;
}

/* A host in no partition is no compute node, although it may run a slurmd. */
static bool was_added_to_scope(struct slurmguard *guard, const struct sg_reservations *list,
                               const struct sg_marker *order)
{
    bool is_for_all = sg_equal(order->scope, SG_SCOPE_ALL);
    struct sg_partitions partitions = {0};
    struct sg_slurmd slurmd;

    if (sg_names_its_nodes(order) || !sg_slurmd_describe(guard, NULL, &slurmd, NULL) ||
        !sg_has_started_since(guard, slurmd.unit, sg_own_time_of(list, order->since)))
        return false;
    sg_ask(guard, list->address, SG_LIST_PARTITIONS, NULL, &partitions, NULL);
    SG_EACH (partition, &partitions)
        if (partition->has_node &&
            (is_for_all ||
             sg_equal(order->scope, sg_text(guard, SG_SCOPE_PARTITION "%s", partition->name))))
            return true;
    return false;
}

/* Maintenance that has begun would take the reboot along, without waiting for a first node. */
static bool is_amid_maintenance(struct slurmguard *guard)
{
    struct sg_progress progress;

    return sg_progress_load(guard, &progress, NULL) && progress.fence.is_for_maintenance &&
           progress.phase != SG_WAITING && progress.phase != SG_OPENING && !progress.has_failed;
}

/* A new node says first that it owes the order, which then stays until it is done too. */
static bool take(struct slurmguard *guard, const struct sg_reservations *list,
                 const struct sg_marker *order, struct standing standing, struct sg_own_order *own)
{
    const char *why = "";

    if (standing.is_done || standing.has_dropped ||
        !sg_find_what_is_owed(guard, list, order, own, &why) ||
        (sg_order_only_reboots(own) && is_amid_maintenance(guard)))
        return false;
    if (!standing.is_listed &&
        (own->requests.count == 0 || !was_added_to_scope(guard, list, order) ||
         sg_report_outcome(guard, list, order, SG_OWED, list->address->node, NULL)))
        return false;
    if (own->outcome == SG_DROPPED)
        sg_announce(guard, SG_EVENT_BLOCKED, "", why);
    return sg_file_own_order(guard, own);
}

/* A node that could be worked on has a gap of its own by now, unless it is still downloading. */
static bool is_blocked(struct slurmguard *guard, const struct sg_own_order *own)
{
    struct sg_progress progress;
    struct sg_waiting note;

    if (sg_now() < own->filed_at + GAP_FOLLOWS || !sg_progress_load(guard, &progress, NULL) ||
        progress.phase != SG_WAITING || progress.gap || !sg_waiting_load(guard, &note))
        return false;
    SG_EACH (own_wait, &note.own)
        if (sg_obstacle_named(own_wait->obstacle) == SG_DOWNLOAD)
            return false;
    return true;
}

/* Also again, if a crash of the controller has lost the report. */
static void report(struct slurmguard *guard, const struct sg_reservations *list,
                   const struct sg_marker *order, struct standing standing,
                   struct sg_own_order *own)
{
    const struct sg_reservation *deadline = sg_find_deadline(list, order->key);
    const char *node = list->address->node;
    enum sg_answer answer = SG_ANSWER_DONE;

    if (!own->is_failure_reported && has_failed(guard))
        own->is_failure_reported = !sg_report_outcome(guard, list, order, SG_STUCK, node, NULL);
    if (own->outcome == SG_OWED) {
        if (sg_is_deadline_near(list, deadline) && deadline->covers_node && is_blocked(guard, own))
            sg_report_outcome(guard, list, order, SG_BLOCKED, node, NULL);
        return;
    }
    if (!standing.is_done && !(standing.has_dropped && own->outcome == SG_DROPPED))
        answer = sg_report_outcome(guard, list, order, own->outcome, node, NULL);
    else if (!own->is_reported || (deadline && deadline->covers_node))
        answer = sg_tidy_order(guard, list, order->key, NULL);
    own->is_reported = answer == SG_ANSWER_DONE;
}

static struct sg_own_order *find_own(const struct sg_own_orders *orders, const char *key)
{
    SG_EACH (own, orders)
        if (sg_equal(own->key, key))
            return own;
    return NULL;
}

static void follow(struct slurmguard *guard, const struct sg_reservations *list,
                   const struct sg_marker *order, struct sg_own_orders *orders)
{
    struct sg_own_order taken;
    struct standing standing;

    if (!find_standing(guard, list, order, &standing))
        return;
    if (!find_own(orders, order->key) && take(guard, list, order, standing, &taken))
        SG_ADD(guard, orders, &taken);

    struct sg_own_order *own = find_own(orders, order->key);

    if (own) {
        sg_review_own_order(guard, own);
        report(guard, list, order, standing, own);
    }
}

/* What has begun is finished, with all that it owes. */
static void forget_withdrawn(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_own_orders *orders)
{
    struct sg_markers standing = sg_list_orders(guard, list);
    struct sg_own_orders kept = {0};
    struct sg_progress progress;
    bool is_waiting = sg_progress_load(guard, &progress, NULL) && progress.phase == SG_WAITING;

    SG_EACH (own, orders) {
        bool is_gone = !sg_find_order(&standing, own->key);

        if (is_gone && is_waiting) {
            SG_EACH (name, &own->requests)
                sg_end_if_withdrawn(guard, list, *name);
            continue;
        }
        own->is_reported |= is_gone;
        own->is_failure_reported |= is_gone;
        SG_ADD(guard, &kept, own);
    }
    *orders = kept;
}

void sg_follow_orders(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);
    struct sg_markers standing = sg_list_orders(guard, list);

    SG_EACH (order, &standing)
        follow(guard, list, order, &orders);
    if (!sg_save_own_orders(guard, &orders))
        return;
    forget_withdrawn(guard, list, &orders);
    sg_save_own_orders(guard, &orders);
}
