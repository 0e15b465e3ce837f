/*
 * Holds on the controller. A hold's marker never changes. A release that leaves some of its nodes
 * held is a further marker, so that releases at the same moment all take effect.
 */
#pragma once

#include "slurm/reservations.h"
#include "state/notes.h"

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
