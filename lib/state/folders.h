/* The two folders that hold all state, and the locks in them. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

#define SG_REQUESTS_FOLDER "requests" /* in RUN_DIR */
#define SG_TASKS_FOLDER "tasks"       /* in STATE_DIR */

/* Makes what is missing. tmpfiles.d does the same at boot. */
bool sg_folders_make(struct slurmguard *guard, struct sg_error *error);
/* Tells, without writing, whether a restart could be recorded. */
bool sg_folders_are_writable(struct slurmguard *guard, struct sg_error *error);

/* These return a descriptor that holds the lock until it is closed, or one of the two below. */
int sg_lock(struct slurmguard *guard, const char *name, sg_usec timeout, struct sg_error *error);
/* Only the process that holds this lock may change the progress file and the node. */
int sg_lock_progress(struct slurmguard *guard, sg_usec timeout, struct sg_error *error);
#define SG_LOCK_FAILED (-1)
#define SG_LOCK_IS_HELD (-2)

/* How long a command waits for it: longer than the slowest step. */
#define SG_LOCK_TIMEOUT (5 * SG_MINUTE)
