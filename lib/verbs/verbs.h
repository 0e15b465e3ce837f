/* What the public calls share. */
#pragma once

#include "base/context.h"
#include "config/settings.h"

/* cancel.c */

/*
 * Ends every request, gives up an unfinished restart and removes this node's reservations, for
 * `disable`. A restart that systemd is still making keeps its fence.
 */
bool sg_cancel_all(struct slurmguard *guard, struct sg_error *error);

/* target.c: finds the unit that the UNIT of a command means. */

/*
 * Sets `name` to a guarded service, running or not. NULL, and the bare "slurmd" that needrestart
 * makes of any slurmstepd, mean the slurmd that is running, or else the one that we left down.
 */
enum slurmguard_result sg_find_target(struct slurmguard *guard, const char *given,
                                      const char **name, struct sg_error *error);
