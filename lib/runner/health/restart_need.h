/* The one answer to whether a unit needs a restart. */
#pragma once

#include "runner/health/stale.h"

struct sg_restart_need {
    enum {
        SG_NOT_RUNNING,
        SG_NOT_STALE,
        SG_STAYS_STALE, /* our last restart left it so, and another would not help */
        SG_STALE,
        SG_CHANGING, /* systemd is starting or stopping it */
        SG_CANNOT_TELL,
    } state;
    const char *why;
    struct sg_unit unit; /* it has its name even if systemd does not answer */
    struct sg_staleness staleness;
};

struct sg_restart_need sg_find_restart_need(struct slurmguard *guard, const char *name);
