/* Programs that need what our sandbox takes away: devices, cgroups, all of root's rights. */
#pragma once

#include "base/spawn.h"

/* Runs the command in a transient unit, and waits for it. Returns as sg_spawn() does. */
int sg_run_in_unit(struct slurmguard *guard, const struct sg_command *command,
                   struct sg_error *error);
