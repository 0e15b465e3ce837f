/* How trials stand, in words and for `status`. */
#pragma once

#include "rollout/trials/files.h"

/* What a trial is of, in the words that `accept` takes; at least one. */
struct sg_names sg_updates_of(struct slurmguard *guard, const struct sg_marker *trial);

/* For a node that waits. `marker` is what `seen` was judged by, and may be NULL. */
const char *sg_describe_trial(struct slurmguard *guard, const char *subject,
                              const struct sg_marker *marker, const struct sg_seen_trial *seen);
const char *sg_describe_failed_trial(struct slurmguard *guard, const char *subject,
                                     const struct sg_marker *marker);
const char *sg_describe_own_trial(struct slurmguard *guard, const struct sg_own_trial *trial);
/* For the controller. */
struct sg_marker sg_marker_of_trial(const struct sg_own_trial *trial);

/* Those that this node makes, and those that have lately failed on it. */
void sg_gather_trials(struct slurmguard *guard, struct slurmguard_status *status);
