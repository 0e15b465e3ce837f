/* The two folders that hold all state, and the locks in them. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

/* Makes what is missing. tmpfiles.d does the same at boot. */
bool sg_folders_make(struct slurmguard *guard, struct sg_error *error);

/* These return a descriptor that holds the lock until it is closed, or -1. */
int sg_lock(struct slurmguard *guard, const char *name, sg_usec patience, struct sg_error *error);
/* The turn to act: whoever has it may fence, restart, and change the progress file. */
int sg_take_turn(struct slurmguard *guard, sg_usec patience, struct sg_error *error);
/* How long a command waits for it: longer than the slowest pass. */
#define SG_TURN_PATIENCE (5 * SG_MINUTE)
