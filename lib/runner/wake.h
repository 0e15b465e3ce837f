#pragma once

#include "base/context.h"

/* Has the runner look again now, and rewrite the metrics. False if slurmguard.path is off. */
bool sg_wake_runner(struct slurmguard *guard);
/* The same, but it starts no runner unless there is a metrics file or a Comment to update. */
void sg_refresh_runner(struct slurmguard *guard);
