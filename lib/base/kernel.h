#pragma once

#include <sys/utsname.h>

#include "base/pool.h"

/* Its release, as `uname -r` prints it. */
static inline const char *sg_running_kernel(struct slurmguard *guard)
{
    struct utsname system;

    return uname(&system) == 0 ? sg_copy(guard, system.release) : "";
}
