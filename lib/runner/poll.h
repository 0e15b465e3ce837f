/* The node's regular look at the controller, which takes one request if there is nothing to do. */
#pragma once

#include "slurm/reservations.h"

/*
 * Has a fence that the node has no record of verified, and shows the list to each feature. With
 * `tidies` it also lifts what is left over. Returns the list, or NULL if any of that failed.
 */
const struct sg_reservations *sg_poll(struct slurmguard *guard, bool tidies,
                                      struct sg_error *error);
