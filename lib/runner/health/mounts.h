/* The node's file systems, as the system sees them outside our sandbox. */
#pragma once

#include <mntent.h>

#include "base/context.h"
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

/* mount_table.c: fstab and the kernel's table of mounts, and what an entry says of whom it serves.
 */

/* Each list is sorted by path. */
struct sg_mount_entries SG_LIST_OF(struct mntent);

struct sg_mount_table {
    struct sg_mount_entries file_systems, automounts;
};

/* A file that does not exist is an empty table. */
bool sg_read_mount_table(struct slurmguard *guard, const char *file, struct sg_mount_table *table,
                         struct sg_error *error);

/* NULL if there is none. */
const struct mntent *sg_mount_at(const struct sg_mount_entries *entries, const char *path);

/*
 * The kernel does not record who has made a mount. So each is taken to be there for all jobs,
 * unless `mounted` shows that it comes and goes with one user, program or access.
 */
bool sg_mount_is_for_all_jobs(const struct sg_mount_table *mounted, const struct mntent *entry);
