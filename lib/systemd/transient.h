/* Programs that need what our sandbox takes away: devices, cgroups, all of root's rights. */
#pragma once

#include "base/spawn.h"
#include "systemd/bus.h"

/* A unit is made by these: the first, then one append for each property, then the last. */
sd_bus_message *sg_new_transient_unit(struct slurmguard *guard, const char *name, const char *mode,
                                      const char *description, struct sg_error *error);
/* `setting` is such as "ExecStart". The words reach the program as they are; any user can read
 * them. */
void sg_append_command(struct slurmguard *guard, sd_bus_message *call, const char *setting,
                       const char *const *argv);
bool sg_start_transient_unit(struct slurmguard *guard, sd_bus_message *call,
                             struct sg_error *error);

/* Runs the command in a transient unit, and waits for it. Returns as sg_spawn() does, but `output`
 * has both streams, and may be left NULL. */
int sg_run_in_unit(struct slurmguard *guard, const struct sg_command *command, const char **output,
                   struct sg_error *error);
