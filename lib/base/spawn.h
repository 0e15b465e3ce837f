/* Runs a program with no shell, a given environment and a deadline. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

#define SG_SAFE_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct sg_command {
    const char *const *argv; /* the first is an absolute path */
    const char *const *environment;
    sg_usec timeout;
};

/* Room for a line on each node of the largest cluster. */
#define SG_OUTPUT_MAX (64 << 20)

/* In place of an exit status. */
#define SG_NOT_RUN (-1) /* or killed by a signal */
#define SG_TIMED_OUT (-2)

/*
 * Returns the exit status; at the deadline the program is killed with its process group. Unless the
 * result is 0, the error is its complaint or its fate. `output`, unless NULL, receives its
 * standard output, up to SG_OUTPUT_MAX.
 */
int sg_spawn(struct slurmguard *guard, const struct sg_command *command, const char **output,
             struct sg_error *error);

/* Explains a `status` other than 0, with what the program wrote to the file `complaints`. */
void sg_explain_status(struct slurmguard *guard, const struct sg_command *command, int status,
                       int complaints, struct sg_error *error);

/* Whether it is a file that can be executed. */
bool sg_is_program(const char *path, struct sg_error *error);
