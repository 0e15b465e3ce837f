/* Ordering a reboot, for which libslurm has no public call. */
#pragma once

#include "slurm/slurmd.h"

/* What Slurm adds to the reason of a node that it reboots. */
#define SG_REBOOT_WORDS " : reboot issued"

const char *sg_without_reboot_words(struct slurmguard *guard, const char *reason);

const char *sg_find_scontrol(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                             struct sg_error *error);

/* A node that `stays_down` keeps the reason in `slurmd->node`. A failure leaves open whether Slurm
 * has the order. */
bool sg_run_scontrol_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                            bool stays_down, struct sg_error *error);
