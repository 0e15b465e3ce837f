/* When each pending request can be expected. */
#pragma once

#include "config/settings.h"
#include "slurm/controller.h"

/* When the node's running jobs must have ended: 0 if it has none, or else SG_NO_KNOWN_END. */
#define SG_NO_KNOWN_END (-1)

/* Asks the controller, and only briefly, if a request waits while there is work. */
int64_t sg_find_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status);

/*
 * For the metrics file, which is rewritten often. The runner asks the controller every few minutes,
 * and stores the answer for itself and the scan.
 */
void sg_remember_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status);
int64_t sg_recall_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status);

/* Fills in `expected_by`. */
void sg_set_expected(struct slurmguard_status *status, const struct sg_window *window,
                     int64_t jobs_end, int64_t now);
