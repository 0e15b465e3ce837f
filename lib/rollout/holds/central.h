/* The markers of holds and their releases. */
#pragma once

#include "slurm/reservations.h"

struct sg_held_nodes {
    const struct sg_marker *hold;
    const char *nodes; /* a host list, or "" */
};

struct sg_holds SG_LIST_OF(struct sg_held_nodes);

/* Each hold, with those of the host list `nodes` that it still holds. */
enum sg_answer sg_find_holds(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *nodes, struct sg_holds *holds, struct sg_error *error);

/*
 * In `selection` either the nodes, which may be SG_ALL_NODES, or the partition is "". The new hold
 * takes the place of earlier ones, and the gaps of its nodes go. `hold` gives who, why and for how
 * long, and receives the rest.
 */
enum sg_answer sg_make_hold(struct slurmguard *guard, struct sg_selection selection,
                            struct sg_marker *hold, struct sg_error *error);
/* `released` receives a host list of those that were held, or "". */
enum sg_answer sg_release_holds(struct slurmguard *guard, struct sg_selection selection,
                                const char **released, struct sg_error *error);
