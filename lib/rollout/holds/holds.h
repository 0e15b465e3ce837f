/*
 * Holds on the controller. A hold's marker never changes. A release that leaves some of its nodes
 * held is a further marker, so that releases at the same moment all take effect.
 */
#pragma once

#include "base/clock.h"
#include "slurm/reservations.h"

/* STATE_DIR/hold */
struct sg_hold {
    const char *who, *reason;
    int64_t since, until;
    sg_usec look_at; /* when to ask again about a hold on the controller; 0 for the node's own */
};

/* True if the node's own hold is in force or cannot be read, or else if the controller's is. */
bool sg_hold_load(struct slurmguard *guard, struct sg_hold *hold);
/* NULL releases. */
bool sg_hold_save(struct slurmguard *guard, const struct sg_hold *hold, struct sg_error *error);
const char *sg_hold_describe(struct slurmguard *guard, const struct sg_hold *hold);

/* RUN_DIR/central-hold: a copy of the controller's. It may no longer be in force. */
bool sg_central_hold_load(struct slurmguard *guard, struct sg_hold *hold);
/* NULL removes it. */
void sg_central_hold_save(struct slurmguard *guard, const struct sg_hold *hold);

/* holds.c: the node's copy of a hold, which sg_hold_load() reads like the node's own hold. */

/* Makes or removes the copy. "Held" if the node is. */
enum sg_answer sg_note_hold(struct slurmguard *guard, const struct sg_reservations *list,
                            struct sg_error *error);
/* Asks the controller for that. Without an answer the copy stays for a while. */
void sg_look_for_hold(struct slurmguard *guard);
/* Does that if there is a copy, every few minutes. */
void sg_refresh_hold(struct slurmguard *guard);

/* Adds the holds to the fleet, as far as they cover its nodes. */
enum sg_answer sg_show_holds(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *nodes, struct slurmguard_fleet *fleet,
                             struct sg_error *error);

/* central.c: the markers of holds and their releases. */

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
