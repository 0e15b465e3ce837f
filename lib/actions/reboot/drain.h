/*
 * STATE_DIR/drain: the site's drain of a node that we reboot. Slurm appends to its reason, and
 * before 23.11.6 drops it if the reboot times out.
 */
#pragma once

#include "slurm/protocol.h"

/* Just before the order. `rules` has the ResumeTimeout that counts. */
bool sg_remember_drain(struct slurmguard *guard, const struct sg_node *node,
                       const struct sg_reboot_rules *rules, struct sg_error *error);

/* Once Slurm is done with the reboot, this puts back the drain and the reason of `before`. */
bool sg_restore_drain(struct slurmguard *guard, const struct sg_address *address,
                      const struct sg_node *before, struct sg_error *error);
