/* What orders mean for this node. Whoever changes that holds the lock on the progress file. */
#pragma once

#include "rollout/orders/central.h"
#include "runner/run.h"
#include "slurm/reservations.h"

/* Of a request that only orders have asked for. */
#define SG_ORDER_ORIGIN "an order on the controller"

struct sg_own_order {
    const char *key;
    enum sg_outcome outcome; /* never "stuck", which is told beside it */
    bool is_reported, is_failure_reported;
    bool lacks_upgrade;       /* that was refused or cancelled, which the reboot would forget */
    struct sg_names requests; /* the names of those that meet it */
    const char *boot_id;      /* of the boot in which they were filed */
    sg_usec filed_at;
    int64_t begin_by, by; /* by this node's wall clock, or 0 */
    sg_usec soak;
};

/* STATE_DIR/orders. An order stays there for as long as it is on the controller. */
struct sg_own_orders SG_LIST_OF(struct sg_own_order);

struct sg_own_orders sg_load_own_orders(struct slurmguard *guard);
bool sg_save_own_orders(struct slurmguard *guard, const struct sg_own_orders *orders);
void sg_forget_own_orders(struct slurmguard *guard);

static inline bool sg_order_asks_for(const struct sg_own_order *own, const char *name)
{
    return own->outcome == SG_OWED && sg_names_has(&own->requests, name);
}

static inline bool sg_order_only_reboots(const struct sg_own_order *own)
{
    return sg_order_asks_for(own, SG_REBOOT_NAME) && own->requests.count == 1;
}

/* Whether the unit runs, and has started at or after that monotonic time. */
bool sg_has_started_since(struct slurmguard *guard, const char *unit, sg_usec time);

/*
 * Compares the node with the order. False if that cannot be told yet. It files nothing. If the
 * outcome is "dropped", `why` says why.
 */
bool sg_find_what_is_owed(struct slurmguard *guard, const struct sg_reservations *list,
                          const struct sg_marker *order, struct sg_own_order *own,
                          const char **why);
bool sg_file_own_order(struct slurmguard *guard, struct sg_own_order *own);

/* An upgrade can take several passes, and only a boot after the last one meets an order. */
bool sg_request_ordered_reboot(struct sg_run *run, struct sg_error *error);
const char *sg_own_order_behind(struct slurmguard *guard, const char *name);

/* Sets its outcome by how its requests have ended. */
void sg_review_own_order(struct slurmguard *guard, struct sg_own_order *own);

/* follow.c */

/* Files the requests of new orders, ends those of withdrawn ones, and reports what has ended. */
void sg_follow_orders(struct slurmguard *guard, const struct sg_reservations *list);

/* Reviews all. True if the controller is yet to hear of one. */
bool sg_has_order_to_report(struct slurmguard *guard);

/* Ends the request of that name if only orders have asked for it, and `list` has none of them. */
bool sg_end_if_withdrawn(struct slurmguard *guard, const struct sg_reservations *list,
                         const char *name);

/* first_node.c: an order to reboot may bring a new image, so one node comes back well before the
 * others go. */

/* Whether the plan begins with such a reboot, or with maintenance that would take it along. */
bool sg_may_have_to_go_first(struct sg_run *run);

bool sg_order_needs_first_node(struct slurmguard *guard, const struct sg_entry *entry,
                               const struct sg_reservations *list);

/* Of nodes that have taken a slot at once, each finds the same one to be the first. */
bool sg_awaits_no_first_node(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_wait *wait);
/* While that node has failed or is gone, a gap would be of no use. */
bool sg_has_no_stuck_first_node(struct sg_run *run, const struct sg_entry *entry,
                                const struct sg_reservations *list, struct sg_wait *wait);
