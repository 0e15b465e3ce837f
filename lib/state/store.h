/* The two folders that hold all state, with their files and locks. */
#pragma once

#include "base/clock.h"
#include "base/schema.h"

#define SG_REQUESTS_FOLDER "requests" /* in RUN_DIR */
#define SG_TASKS_FOLDER "tasks"       /* in STATE_DIR */

/* A boot empties the first folder, and leaves the second. */
const char *sg_run_path(struct slurmguard *guard, const char *name);
const char *sg_state_path(struct slurmguard *guard, const char *name);

enum sg_content {
    SG_ABSENT,
    SG_UNREADABLE, /* damaged, or of another format */
    SG_SOUND,
};

/* Reads a file that holds one line of JSON. Unless it is sound, the object is left empty. */
enum sg_content sg_load(struct slurmguard *guard, const char *path, const struct sg_schema *schema,
                        void *object);

/* Returns once it is on disk. A NULL `object` removes the file, and an unchanged one stays. */
bool sg_save(struct slurmguard *guard, const char *path, const struct sg_schema *schema,
             const void *object, struct sg_error *error);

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
