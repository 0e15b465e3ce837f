/* The state of each node of the cluster, and the groups in which `fleet` shows them. */
#pragma once

#include "slurm/comment_line.h"
#include "slurm/reservations.h"

/* If a node has several, the one that comes last here is shown. */
enum sg_reservation_kind {
    SG_UNRESERVED,
    SG_GAP_AHEAD,
    SG_GAP_BEGUN,
    SG_PLAIN_FENCE,
    SG_RESTART_SLOT,
    SG_MAINTENANCE_SLOT,
};

/* Text is "" and a time is 0 where there is none. */
struct sg_fleet_node {
    /* From the controller. */
    const char *name, *kernel, *comment, *reason, *reservation;
    enum sg_reservation_kind reservation_kind;
    bool has_fence; /* a slot may outlast it */
    int64_t reserved_from;
    int64_t slurmd_started, booted;
    int64_t jobs_end;
    bool is_busy, has_endless_job, is_silent, is_powered_down;

    /* From sg_find_node_state(). */
    enum sg_node_state state;
    const char *detail, *pending;
    int64_t pending_since;
};

struct sg_fleet_nodes SG_LIST_OF(struct sg_fleet_node *);

static inline int64_t sg_free_by(const struct sg_fleet_node *node)
{
    return node->has_endless_job ? 0 : node->jobs_end;
}

static inline bool sg_is_busy_after(const struct sg_fleet_node *node, int64_t time)
{
    return node->has_endless_job || node->jobs_end > time;
}

/* state.c. `since` may be 0. */

void sg_find_node_state(struct slurmguard *guard, struct sg_fleet_node *node, int64_t since,
                        int64_t now);

/* time_limit.c. NULL if no node has a gap. */

const struct slurmguard_time_limit *
sg_find_time_limit(struct slurmguard *guard, const struct sg_fleet_nodes *nodes, int64_t now);

/* groups.c */

struct sg_node_group {
    struct sg_fleet_nodes nodes; /* all in one state */
    const char *detail;          /* with what waits, and for how long */
};

struct sg_node_groups SG_LIST_OF(struct sg_node_group);

/* By state, then by size. Only failures and the number of states make more than `most`. */
struct sg_node_groups sg_group_nodes(struct slurmguard *guard, const struct sg_fleet_nodes *nodes,
                                     size_t most, int64_t now);

/* overview.c */

/* Fills in all but the holds and trials, by `since` and `by`. `all` receives the nodes' host list.
 */
enum sg_answer sg_show_nodes(struct slurmguard *guard, const struct sg_cluster *cluster,
                             const struct sg_reservations *list, struct slurmguard_fleet *fleet,
                             const char **all, struct sg_error *error);
