/* The file systems that the site has set up, as the system sees them outside our sandbox. */
#pragma once

#include "base/names.h"

struct sg_mount {
    const char *path, *unit;
};

struct sg_mounts SG_LIST_OF(struct sg_mount);

/* Those from fstab or a mount unit that are mounted. */
bool sg_list_mounts(struct slurmguard *guard, struct sg_mounts *mounts, struct sg_error *error);

/*
 * Those of `earlier` that are still set up, and are not mounted. One that is mounted on demand is
 * looked into first, as a job would.
 */
bool sg_find_lost_mounts(struct slurmguard *guard, const struct sg_mounts *earlier,
                         struct sg_mounts *lost, struct sg_error *error);
