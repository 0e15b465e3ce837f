/* Runs a program with no shell, a given environment and a deadline. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

#define SG_SAFE_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct sg_command {
    const char *const *argv; /* the first is an absolute path */
    const char *const *environment;
    sg_usec patience;
    char *output; /* receives the start of its standard output, unless NULL */
    size_t output_size;
};

/*
 * Returns the exit status, or -1 if the program did not get that far; at the deadline it is killed
 * with its process group. Unless the result is 0, the message is its complaint or its fate.
 */
int sg_spawn(const struct sg_command *command, struct sg_error *error);
