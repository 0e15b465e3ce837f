/*
 * An order on the controller. Its marker never changes. Beside it are reports, with the key
 * ORDER.OUTCOME.RANDOM, which say on which nodes it has had that outcome.
 *
 * A node makes a new report that takes in the earlier ones, and then removes those. So they stay
 * few, and nodes that report at the same moment lose nothing.
 */
#pragma once

#include "slurm/reservations.h"

/* The words in an order's goal. */
#define SG_GOAL_RESTART "restart"
#define SG_GOAL_UPGRADE "upgrade"
#define SG_GOAL_REBOOT "reboot"

/* Its scope is one of these, or a host list. */
#define SG_SCOPE_ALL "all nodes"
#define SG_SCOPE_PARTITION "the partition "

/* In seconds. The work must be able to begin at least so long before the deadline. */
#define SG_ORDER_ROOM ((int64_t)600)

enum sg_outcome {
    SG_OWED,     /* reported only by a node that was added after the order */
    SG_MET,      /* the node has done the work, and is well */
    SG_NEEDLESS, /* it had nothing to do, or is switched off or deleted */
    SG_DROPPED,  /* a request has ended without meeting the order, and is not filed again */
    SG_STUCK,    /* it has failed; this counts for as long as the node is closed */
    SG_BLOCKED,  /* it could not use the time that the order's reservation keeps free */
    SG_AWAITED,  /* by `request --wait`, whose report is marked as passed when the order is met */
};

extern const char *const sg_outcome_words[];

/* Those that can be read, each with the nodes that were added since. */
struct sg_markers sg_list_orders(struct slurmguard *guard, const struct sg_reservations *list);
const struct sg_marker *sg_find_order(const struct sg_markers *orders, const char *key);
bool sg_has_goal(struct slurmguard *guard, const struct sg_marker *order, const char *word);
/* Rather than all nodes or a partition. */
bool sg_names_its_nodes(const struct sg_marker *order);
/* "the order for the upgrade and reboot of all nodes" */
const char *sg_name_order(struct slurmguard *guard, const struct sg_marker *order);

/* These are host lists, which may name a node twice. The second has "met" and "needless". */
const char *sg_reported(struct slurmguard *guard, const struct sg_reservations *list,
                        const struct sg_marker *order, enum sg_outcome outcome);
const char *sg_reported_done(struct slurmguard *guard, const struct sg_reservations *list,
                             const struct sg_marker *order);

struct sg_marker sg_new_report(struct slurmguard *guard, const struct sg_marker *order,
                               enum sg_outcome outcome, const char *nodes);
/* It then tidies up. */
enum sg_answer sg_report_outcome(struct slurmguard *guard, const struct sg_reservations *list,
                                 const struct sg_marker *order, enum sg_outcome outcome,
                                 const char *nodes, struct sg_error *error);

/* Whether the order's reservation is about to idle a node that cannot be worked on. */
bool sg_is_deadline_near(const struct sg_reservations *list, const struct sg_reservation *deadline);

/* Frees the nodes that are done or blocked from the order's deadline, and removes an order that is
 * met. */
enum sg_answer sg_tidy_order(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *key, struct sg_error *error);
/* Also reports for the nodes that are switched off or deleted. It loads all nodes and jobs. */
enum sg_answer sg_tidy_absent_nodes(struct slurmguard *guard, const struct sg_reservations *list,
                                    const struct sg_marker *order, struct sg_error *error);
enum sg_answer sg_remove_order(struct slurmguard *guard, const struct sg_reservations *list,
                               const struct sg_marker *order, bool is_met, struct sg_error *error);
/* Those of an order whose removal was cut short. */
void sg_remove_stray_reports(struct slurmguard *guard, const struct sg_reservations *list);

/* As "n1,n2". A node that is powered down will boot anyway, which meets all but an upgrade. */
const char *sg_nodes_that_may_owe(struct slurmguard *guard, const struct sg_cluster *cluster,
                                  const struct sg_marker *order);
