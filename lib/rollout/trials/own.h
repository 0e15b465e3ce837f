/* The trials that this node makes. The caller holds the lock on the progress file. */
#pragma once

#include "config/settings.h"
#include "rollout/trials/files.h"
#include "runner/obstacle.h"
#include "state/progress.h"

/* Makes the marker. False if another node was first, or if that is not known. */
bool sg_begin_trial(struct slurmguard *guard, struct sg_own_trial *trial, struct sg_wait *wait);

/* For `disable`: removes their markers. A failure stays, since it protects the other nodes. */
void sg_withdraw_trials(struct slurmguard *guard);

/* Notes what a step has meant for them. It asks nobody. */
bool sg_follow_trials(struct slurmguard *guard, const struct sg_progress *progress,
                      struct sg_error *error);

/*
 * Checks the node when a soak is over, and tells the controller and people how the trials stand.
 * `settings` is NULL while they have a mistake. True, with the time for the next call in `wait`,
 * while a trial is left.
 */
bool sg_tend_trials(struct slurmguard *guard, const struct sg_settings *settings,
                    const struct sg_progress *progress, struct sg_wait *wait);
