/* Whether the cluster depends on this host. */
#pragma once

#include "base/context.h"

/* "slurmctld" or "slurmdbd" if one runs here, or NULL. An ordinary user's does not count. */
const char *sg_find_slurm_server(struct slurmguard *guard);
