/* Whether this host needs a reboot, whether it would come back from one, and ordering one. */
#pragma once

#include "host/slurmd.h"

/* Asks `program` or, if that is "", the system. `reason` is "" if none is needed. */
bool sg_find_reboot_reason(struct slurmguard *guard, const char *program, const char **reason,
                           struct sg_error *error);

/* "slurmctld" or "slurmdbd" if one runs here, or NULL. */
const char *sg_find_slurm_server(void);

/* Slurm can reboot the node, and would wait for as long as its last boot took. */
bool sg_preflight_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         struct sg_error *error);

/* libslurm has no public call for it. A failure leaves open whether the controller has the order.
 */
bool sg_order_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     struct sg_error *error);
