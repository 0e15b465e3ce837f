/*
 * A node makes a marker when its turn has come, it is closed, all its jobs have offered, and it
 * could take the update. The marker's `who` is the node, and `nodes` are those of its jobs.
 *
 * The other nodes of these jobs then join in: each makes a marker with the same times. A job is
 * asked only when all nodes have one that are tied to it by jobs, however indirectly.
 */
#pragma once

#include "slurm/reservations.h"

/* In seconds, from the first marker on: how long the others have to join, and how long it lasts. */
#define SG_JOINING_SECONDS INT64_C(600)
#define SG_YIELDING_SECONDS INT64_C(1800)

/* NULL if the node has none. */
const struct sg_marker *sg_find_yield_marker(const struct sg_reservations *list, const char *node);
/* One of a node among `nodes`, a host list, that can still be joined; or NULL. */
const struct sg_marker *sg_find_invitation(struct slurmguard *guard,
                                           const struct sg_reservations *list, const char *nodes);

/* A host list of the nodes that markers name. It may repeat a node. */
const char *sg_list_yielding_nodes(struct slurmguard *guard, const struct sg_reservations *list);

/* Of the nodes that are tied to `nodes`, a host list of some that lack a marker or are open. */
bool sg_find_missing_nodes(struct slurmguard *guard, const struct sg_reservations *list,
                           const char *nodes, const char **missing, struct sg_error *error);

/* With no `invitation` it begins a turn. "Taken" if another one `goes_first` too. */
enum sg_answer sg_make_yield_marker(struct slurmguard *guard, const struct sg_reservations *list,
                                    const char *nodes, const struct sg_marker *invitation,
                                    bool goes_first, struct sg_error *error);
/* The node's own. False if one may be left, which then expires. */
bool sg_remove_yield_marker(struct slurmguard *guard, const struct sg_address *address);
