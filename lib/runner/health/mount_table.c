#include "runner/health/mounts.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Accounts below it are those of services. */
#define FIRST_USER 1000

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct mntent *)a)->mnt_dir, ((const struct mntent *)b)->mnt_dir);
}

static void sort(struct sg_mount_entries *entries)
{
    if (entries->count)
        qsort(entries->at, entries->count, sizeof(*entries->at), by_path);
}

bool sg_read_mount_table(struct slurmguard *guard, const char *file, struct sg_mount_table *table,
                         struct sg_error *error)
{
    FILE *stream = setmntent(file, "re");
    struct mntent entry;
    char line[8192];

    *table = (struct sg_mount_table){0};
    if (!stream)
        return errno == ENOENT || sg_fail(error, "cannot read %s: %s", file, strerror(errno));
    while (getmntent_r(stream, &entry, line, sizeof(line))) {
        struct sg_mount_entries *entries =
            sg_equal(entry.mnt_type, "autofs") ? &table->automounts : &table->file_systems;

        for (size_t end = strlen(entry.mnt_dir); end > 1 && entry.mnt_dir[--end] == '/';)
            entry.mnt_dir[end] = '\0';
        entry.mnt_fsname = (char *)sg_copy(guard, entry.mnt_fsname);
        entry.mnt_dir = (char *)sg_copy(guard, entry.mnt_dir);
        entry.mnt_type = (char *)sg_copy(guard, entry.mnt_type);
        entry.mnt_opts = (char *)sg_copy(guard, entry.mnt_opts);
        SG_ADD(guard, entries, &entry);
    }
    endmntent(stream);
    sort(&table->file_systems);
    sort(&table->automounts);
    return sg_pool_is_whole(guard, error);
}

const struct mntent *sg_mount_at(const struct sg_mount_entries *entries, const char *path)
{
    return entries->count ? bsearch(&(struct mntent){.mnt_dir = (char *)path}, entries->at,
                                    entries->count, sizeof(*entries->at), by_path)
                          : NULL;
}

/* The nearest one above `path`, or NULL. */
static const struct mntent *mount_around(const struct sg_mount_entries *entries, const char *path)
{
    const struct mntent *found = NULL;
    char folder[PATH_MAX];

    SG_COPY(folder, path);
    for (char *end; !found && (end = strrchr(folder, '/'));) {
        *end = '\0';
        found = sg_mount_at(entries, *folder ? folder : "/");
    }
    return found;
}

/* Anyone may mount with FUSE, and the kernel notes who did. */
static bool belongs_to_a_user(const struct mntent *entry)
{
    const char *owner = hasmntopt(entry, "user_id");

    return owner && (!hasmntopt(entry, "allow_other") ||
                     strtoul(owner + strlen("user_id="), NULL, 10) >= FIRST_USER);
}

static bool is_in_a_working_folder(const char *path)
{
    static const char *const folders[] = {"/dev/",      "/run/",       "/tmp/",    "/var/lib/",
                                          "/var/snap/", "/var/spool/", "/var/tmp/"};

    for (size_t i = 0; i < SG_COUNT(folders); i++)
        if (sg_starts_with(path, folders[i]))
            return true;
    return strstr(path, "/.") != NULL;
}

/* An overlay with the options of the root is a bind mount on a node that runs from an image. */
static bool belongs_to_a_container(const struct sg_mount_entries *mounted,
                                   const struct mntent *entry)
{
    const struct mntent *root = sg_mount_at(mounted, "/");
    char namespace[PATH_MAX];

    if (sg_equal(entry->mnt_type, "overlay") &&
        !(root && sg_equal(root->mnt_opts, entry->mnt_opts)))
        return true;
    /* Slurm's job_container keeps a job's namespace there. */
    SG_FORMAT(namespace, "%s/.ns", entry->mnt_dir);
    return sg_equal(entry->mnt_type, "nsfs") || sg_mount_at(mounted, namespace);
}

/* NFS mounts by itself what the server has mounted inside an export, and lets that expire. */
static bool is_mounted_on_demand(const struct sg_mount_table *mounted, const struct mntent *entry)
{
    const struct mntent *outer = mount_around(&mounted->file_systems, entry->mnt_dir);

    return sg_mount_at(&mounted->automounts, entry->mnt_dir) ||
           mount_around(&mounted->automounts, entry->mnt_dir) ||
           (outer && sg_starts_with(outer->mnt_type, "nfs") &&
            sg_starts_with(entry->mnt_fsname, outer->mnt_fsname));
}

bool sg_mount_is_for_all_jobs(const struct sg_mount_table *mounted, const struct mntent *entry)
{
    return !belongs_to_a_user(entry) && !is_in_a_working_folder(entry->mnt_dir) &&
           !belongs_to_a_container(&mounted->file_systems, entry) &&
           !is_mounted_on_demand(mounted, entry);
}
