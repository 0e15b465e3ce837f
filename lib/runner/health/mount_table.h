/* fstab and the kernel's table of mounts, and what an entry says of whom it serves. */
#pragma once

#include <mntent.h>

#include "base/context.h"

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
