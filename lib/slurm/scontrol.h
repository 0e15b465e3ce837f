/* Ordering a reboot, for which libslurm has no public call. */
#pragma once

#include "slurm/slurmd.h"

const char *sg_find_scontrol(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                             struct sg_error *error);

/* A node that `stays_down` keeps the reason in `slurmd->node`. A failure leaves open whether Slurm
 * has the order. */
bool sg_run_scontrol_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                            bool stays_down, struct sg_error *error);
