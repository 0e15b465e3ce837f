/* What the controller knows of the node, as far as its gap depends on that. */
#pragma once

#include "runner/run.h"
#include "slurm/slurmd.h"

/* With no `jobs`, it asks for all. Their end may be SG_NO_END. */
bool sg_ask_running(struct slurmguard *guard, const struct sg_address *address,
                    const struct sg_jobs *jobs, struct sg_running *running, struct sg_error *error);

/* The first of its partitions in which a job gets no time limit by default; "" if there is none. */
bool sg_find_unlimited_partition(struct slurmguard *guard, const struct sg_address *address,
                                 const char **name, struct sg_error *error);

/* When power saving may switch it off, by the wall clock; 0 if it is busy or stays on. */
int64_t sg_find_power_down_time(struct slurmguard *guard, const struct sg_slurmd *slurmd);
