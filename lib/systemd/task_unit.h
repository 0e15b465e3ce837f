/*
 * A long command in a transient unit, outside our sandbox. The unit stays when the command has
 * ended, so that any runner of this boot can tell that it was started, and how it went.
 * transient.c implements it, and runs its checks the same way.
 */
#pragma once

#include "base/spawn.h"

/* needrestart's drop-in keeps it away from the units with this prefix. */
#define SG_TASK_UNIT_PREFIX "slurmguard-task-"

struct sg_task_unit {
    enum {
        SG_TASK_ABSENT, /* never started, removed, or stopped by someone */
        SG_TASK_RUNNING,
        SG_TASK_ENDED,
    } state;
    int status; /* as sg_spawn() returns it */
    pid_t pid;
    sg_usec started_at;
    bool was_stopped; /* it is absent because someone has stopped it */
};

/*
 * The command runs at most once for each call, and the unit does not show its arguments. Its output
 * goes to the journal or, unless that is NULL, to `output_file`.
 */
bool sg_task_unit_start(struct slurmguard *guard, const char *name,
                        const struct sg_command *command, const char *output_file,
                        struct sg_error *error);
bool sg_task_unit_read(struct slurmguard *guard, const char *name, struct sg_task_unit *task,
                       struct sg_error *error);
/* This kills whatever the command has left running. */
void sg_task_unit_remove(struct slurmguard *guard, const char *name);

bool sg_any_task_runs(struct slurmguard *guard);
