/*
 * The controller's reservations, sorted into ours and the site's. No other file knows their names.
 *
 *     slurmguard-node-NODE                    a fence
 *     slurmguard-slot-N                       a fence that counts towards [restart] max_concurrent
 *     slurmguard-gap-START-END                a gap that nodes share
 *     slurmguard-gap-node-NODE-START-END      a gap of one node, where Slurm lets none join
 *     slurmguard-order-KEY                    the deadline of an order, on the nodes that owe it
 *     slurmguard-maintenance-[PARTITION.]N    a marker: a slot of [maintenance] max_concurrent
 *     slurmguard.KIND.KEY                     any other marker
 *
 * The controller refuses a name twice, so only one node can have a number. Up to release 1.2, a gap
 * was slurmguard-gap-N or slurmguard-gap-node-NODE.
 */
#pragma once

#include "slurm/controller.h"
#include "slurm/marker.h"

struct sg_some_reservations SG_LIST_OF(struct sg_reservation);

/* It stays as it was listed, whatever is changed afterwards. Times are the controller's. */
struct sg_reservations {
    const struct sg_address *address; /* as it was given, for the changes */
    int64_t now;
    size_t count; /* of all */
    struct sg_some_reservations of_site, deadlines, fences, gaps;
    struct sg_markers markers, expired; /* the controller does not end a marker */
};

/* One request. `operation` is SG_LIST_RESERVATIONS or SG_PEEK_RESERVATIONS. */
enum sg_answer sg_list_reservations(struct slurmguard *guard, const struct sg_address *address,
                                    enum sg_operation operation, struct sg_reservations *list,
                                    struct sg_error *error);
struct sg_reservations sg_sort_reservations(struct slurmguard *guard,
                                            const struct sg_reservation_list *listed);

/* Whether `nodes`, of a fence or marker, is just the node that has asked. */
bool sg_is_own(const struct sg_reservations *list, const char *nodes);
/* A copy with '_' for each unusual character: a name reaches the accounting database unquoted. */
const char *sg_safe_key(struct slurmguard *guard, const char *text);

/*
 * Makes a fence on the node. Unless `limit` is 0, it gets a number, and the answer is "taken" if
 * that many have one.
 */
enum sg_answer sg_reserve_node(struct slurmguard *guard, const struct sg_reservations *list,
                               uint64_t limit, struct sg_reservation_change wanted,
                               struct sg_error *error);
/* Likewise for a slot, among those with its key. */
enum sg_answer sg_make_slot(struct slurmguard *guard, const struct sg_reservations *list,
                            const struct sg_marker *slot, uint64_t limit, struct sg_error *error);

/* "Taken" if one of that kind and key exists, even if its time is up. */
enum sg_answer sg_make_marker(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_marker *marker, struct sg_error *error);
/* Gives `listed` the record of `wanted`. */
enum sg_answer sg_change_marker(struct slurmguard *guard, const struct sg_address *address,
                                const struct sg_marker *listed, const struct sg_marker *wanted,
                                struct sg_error *error);
/* Sets its state, and makes it last for SG_GONE_SECONDS. Most calls need no request. */
enum sg_answer sg_renew_marker(struct slurmguard *guard, const struct sg_reservations *list,
                               const struct sg_marker *listed, enum sg_marker_state state,
                               struct sg_error *error);
/* One that is gone counts as removed. */
enum sg_answer sg_remove_reservation(struct slurmguard *guard, const struct sg_address *address,
                                     const char *name, struct sg_error *error);

/* From this release on, a node can join or leave a reservation in one atomic step. */
#define SG_RELEASE_THAT_JOINS 2302

/*
 * Adds the node. "Invalid" if the reservation is gone, and "denied" on an older Slurm. Unless it is
 * `over_jobs`, "busy" if a job on any of its nodes would then reach into it.
 */
enum sg_answer sg_join_reservation(struct slurmguard *guard, const struct sg_address *address,
                                   const char *name, bool over_jobs, struct sg_error *error);

/* `start` is 0 for one that begins at once, and `node` is "" for one that nodes share. */
const char *sg_gap_name(struct slurmguard *guard, int64_t start, int64_t end, const char *node);
/* For each of `list->gaps`, those of its nodes that are `within` a host list, as "n1,n2". */
enum sg_answer sg_list_gap_members(struct slurmguard *guard, const struct sg_reservations *list,
                                   const char *within, struct sg_names *members,
                                   struct sg_error *error);
/*
 * Takes `nodes`, as "n1,n2", out of a gap of any form. The last node removes the reservation, and
 * one that joins in that moment is lost: so whoever joins must look again.
 */
enum sg_answer sg_leave_gap(struct slurmguard *guard, const struct sg_address *address,
                            const struct sg_reservation *gap, const char *nodes,
                            struct sg_error *error);

/* That of the order with this key, or NULL. */
const struct sg_reservation *sg_find_deadline(const struct sg_reservations *list, const char *key);
/* On the order's nodes. No new job can reach into it, and those that run stay. */
enum sg_answer sg_make_deadline(struct slurmguard *guard, const struct sg_address *address,
                                const struct sg_marker *order, int64_t start, int64_t end,
                                struct sg_error *error);
/* On any release. Of two changes at once one is lost, so look again. "Invalid" if it is gone. */
enum sg_answer sg_shrink_deadline(struct slurmguard *guard, const struct sg_reservations *list,
                                  const struct sg_reservation *deadline, const char *kept,
                                  struct sg_error *error);

/* Whether the controller lets this user make reservations. It makes none. */
bool sg_check_right(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_error *error);
