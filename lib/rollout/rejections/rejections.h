/*
 * Updates that no node may take. Each has a marker, which names it in all its forms. `accept`
 * leaves that marker for a while as "accepted", so that a node can tell it from a lost one.
 */
#pragma once

#include "slurm/reservations.h"

/* Seconds. A node that has not looked for longer puts no marker back. */
#define SG_ACCEPTED_LIFE ((int64_t)30 * 24 * 3600)

static inline bool sg_is_rejection(const struct sg_marker *marker)
{
    return marker->kind == SG_REJECTION_MARKER && marker->state == SG_MARKED_REJECTED &&
           marker->updates.count;
}

/* feature.c: on a node, asks the controller and acts on a change. */
void sg_look_for_rejections(struct slurmguard *guard);

/* commands.c, for the table in feature.c. */
enum sg_answer sg_lift_rejection(struct slurmguard *guard, const struct sg_reservations *list,
                                 const char *update, struct sg_names *accepted,
                                 struct sg_error *error);
