/* The node's file systems, as the system sees them outside our sandbox. */
#pragma once

#include "base/names.h"

struct sg_mount {
    const char *path, *unit;
    bool is_unconfigured; /* a service or a script has mounted it, without fstab or a unit file */
};

struct sg_mounts SG_LIST_OF(struct sg_mount);

/* Those that are mounted, and are configured or there for all jobs. */
bool sg_list_mounts(struct slurmguard *guard, struct sg_mounts *mounts, struct sg_error *error);

/*
 * Those of `earlier` that are not mounted, unless their configuration was removed. One that is
 * mounted on demand is looked into first, as a job would.
 */
bool sg_find_lost_mounts(struct slurmguard *guard, const struct sg_mounts *earlier,
                         struct sg_mounts *lost, struct sg_error *error);
