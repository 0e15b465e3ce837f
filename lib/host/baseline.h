/*
 * STATE_DIR/baseline: what worked on the node before its last maintenance, and whether it still
 * does. `plan` is the time at which the plan of that maintenance was made.
 */
#pragma once

#include "state/progress.h"

/* Notes it, unless this plan has a note. `patterns` is the value of `units =`. */
bool sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *node,
                      const struct sg_names *patterns, struct sg_error *error);

/*
 * "Over" if nothing is worse, or the plan has no note. "Broken" names each difference in `cause`.
 * While the node boots it is "under way", and until `patient_until` also while systemd is at work
 * on something of the note.
 */
enum sg_finding sg_compare_with_baseline(struct slurmguard *guard, int64_t plan,
                                         const struct sg_address *address, sg_usec patient_until,
                                         struct sg_error *cause);
