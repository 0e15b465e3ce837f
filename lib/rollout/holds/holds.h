/* The node's copy of a hold on the controller. sg_hold_load() reads it like the node's own hold. */
#pragma once

#include "base/context.h"
#include "slurm/protocol.h"
#include "state/notes.h"

/* `marker` is a hold. */
struct sg_hold sg_hold_of(struct slurmguard *guard, const struct sg_marker *marker);

/* Asks the controller, and makes or removes the copy. Without an answer it stays for a while. */
void sg_look_for_hold(struct slurmguard *guard);
/* Does that if there is a copy, every few minutes. */
void sg_refresh_hold(struct slurmguard *guard);
