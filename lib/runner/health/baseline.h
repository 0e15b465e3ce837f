/*
 * STATE_DIR/baseline: what worked on the node before its last maintenance, and whether it still
 * does. `plan` is the time at which the plan of that maintenance was made.
 */
#pragma once

#include "state/progress.h"

/* Until then, what is not mounted or running yet proves nothing. It gives up on one that hangs. */
bool sg_boot_is_over(struct slurmguard *guard, struct sg_error *error);

/* `patterns` is the value of `units =`. */
bool sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *node,
                      const struct sg_names *patterns, struct sg_error *error);

/*
 * "Well" if nothing is worse, or the plan has no note. "Broken" names each difference in `cause`.
 * Until `patient_until`, it is "under way" while systemd is at work on something of the note.
 * With a NULL `address` the drain is left out.
 */
enum sg_condition sg_compare_with_baseline(struct slurmguard *guard, int64_t plan,
                                           const struct sg_address *address, sg_usec patient_until,
                                           struct sg_error *cause);
