/* Programs that need what our sandbox takes away: devices, cgroups, all of root's rights. */
#pragma once

#include "base/spawn.h"
#include "systemd/bus.h"

/* A unit is made by these: the first, then one append for each property, then the last. */
sd_bus_message *sg_new_transient_unit(struct slurmguard *guard, const char *name, const char *mode,
                                      const char *description, struct sg_error *error);
/* `setting` is such as "ExecStart". The words reach the program as they are; any user can read
 * them. */
void sg_append_command(struct slurmguard *guard, sd_bus_message *call, const char *setting,
                       const char *const *argv);
bool sg_start_transient_unit(struct slurmguard *guard, sd_bus_message *call,
                             struct sg_error *error);

/* In place of an exit status: whether the command has run, and how, is not known. */
#define SG_SYSTEMD_IS_SILENT (-3)

/* Runs the command in a transient unit, and waits for it. Returns as sg_spawn() does, but `output`
 * has both streams, and may be left NULL. */
int sg_run_in_unit(struct slurmguard *guard, const struct sg_command *command, const char **output,
                   struct sg_error *error);

/*
 * A long command. Its unit stays when the command has ended, so that any runner of this boot can
 * tell that it was started, and how it went.
 */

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
