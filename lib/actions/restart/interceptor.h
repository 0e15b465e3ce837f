/*
 * systemd has no hook before a restart. But a unit with PartOf= and After= slurmd's is stopped
 * first, and slurmd's job waits for that. An interceptor is such a transient unit. It has no
 * process, and its ExecStopPost= runs `slurmguard intercept`, which can cancel slurmd's job.
 *
 * While it is stopping it cannot hold up a second restart, so it first starts a successor.
 */
#pragma once

#include "base/context.h"

#define SG_INTERCEPTOR_PREFIX "slurmguard-intercept-"

/* Whether the unit has an interceptor that is active and has no job. */
bool sg_is_intercepted(struct slurmguard *guard, const char *unit);
/* Returns when it has one. Every job of the unit from then on is that one's to see. */
bool sg_interceptor_start(struct slurmguard *guard, const char *unit, struct sg_error *error);
/* Starts or ends interception, as the settings say. */
bool sg_apply_interception(struct slurmguard *guard, struct sg_error *error);
/* The interceptor in which this process runs, or NULL. */
const char *sg_own_interceptor(struct slurmguard *guard);

/* The id of the unit's job, if it has one of the `wanted` type ("restart", "stop"); or 0. */
bool sg_find_job(struct slurmguard *guard, const char *unit, const char *wanted, uint32_t *job,
                 struct sg_error *error);
/* Cancels that job, unless it is gone. */
bool sg_cancel_job(struct slurmguard *guard, const char *unit, const char *type,
                   struct sg_error *error);
