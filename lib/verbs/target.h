/* Finds the unit that the UNIT of a command means. */
#pragma once

#include "config/settings.h"

/*
 * Sets `name` to a guarded service, running or not. NULL, and the bare "slurmd" that needrestart
 * makes of any slurmstepd, mean the slurmd that is running, or else the one that we left down.
 */
enum slurmguard_result sg_find_target(struct slurmguard *guard, const char *given,
                                      const char **name, struct sg_error *error);
