/* Which units run a slurmd. Their names do not matter. */
#pragma once

#include "systemd/unit.h"
#include "systemd/units.h"

struct sg_daemon {
    const char *unit;
    pid_t pid; /* of slurmd itself, also under a wrapper script */
};

struct sg_daemons SG_LIST_OF(struct sg_daemon);

bool sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                        struct sg_error *error);

/*
 * Their processes, found without asking systemd, which takes most of the time. The list may also
 * have a slurmd that is no service's main one. False if it may lack one.
 */
bool sg_possible_slurmds(struct slurmguard *guard, struct sg_processes *slurmds);

/* That unit's, or NULL. */
static inline const struct sg_daemon *sg_find_daemon(const struct sg_daemons *slurmds,
                                                     const char *unit)
{
    SG_EACH (slurmd, slurmds)
        if (sg_equal(slurmd->unit, unit))
            return slurmd;
    return NULL;
}

/* The slurmd that is this process or its child; 0 if there is none, or -1. */
pid_t sg_slurmd_process(pid_t main_pid);

/* origin.c: systemd merges a unit's files and does not say which gave a setting, so we read them
 * again. */

/* The last of the unit's file, drop-ins and environment files with a line that matches, or NULL. */
const char *sg_find_line(struct slurmguard *guard, const struct sg_unit *unit, const char *pattern);
/* Likewise, or else its own file. */
const char *sg_find_origin(struct slurmguard *guard, const struct sg_unit *unit,
                           const char *pattern);
