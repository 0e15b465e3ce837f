#include "runner/health/mounts.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "systemd/transient.h"
#include "systemd/unit.h"
#include "systemd/units.h"

#define SYSTEM_MOUNTS "/proc/1/mounts"
#define AUTOMOUNT_TIMEOUT (20 * SG_SEC)
/* systemd gives an automount up for good after five tries in this time. */
#define AUTOMOUNT_PAUSE (10 * SG_SEC)

static bool read_table(struct slurmguard *guard, const char *file,
                       bool (*is_wanted)(const struct mntent *), struct sg_names *paths,
                       struct sg_error *error)
{
    FILE *table = setmntent(file, "re");
    struct mntent entry;
    char line[8192];

    *paths = (struct sg_names){0};
    if (!table)
        return errno == ENOENT || sg_fail(error, "cannot read %s: %s", file, strerror(errno));
    while (getmntent_r(table, &entry, line, sizeof(line))) {
        for (size_t end = strlen(entry.mnt_dir); end > 1 && entry.mnt_dir[--end] == '/';)
            entry.mnt_dir[end] = '\0';
        if (is_wanted(&entry))
            sg_names_add(guard, paths, entry.mnt_dir);
    }
    endmntent(table);
    return sg_pool_is_whole(guard, error);
}

static bool is_automount(const struct mntent *entry)
{
    return sg_equal(entry->mnt_type, "autofs");
}

static bool is_file_system(const struct mntent *entry)
{
    return !is_automount(entry);
}

static bool is_for_users(const struct mntent *entry)
{
    return hasmntopt(entry, "noauto") && (hasmntopt(entry, "user") || hasmntopt(entry, "users"));
}

/* systemd knows a line of fstab only from the next daemon-reload on. */
static bool ask_if_set_up(struct slurmguard *guard, const struct sg_mount *mount, bool *is_set_up,
                          struct sg_error *error)
{
    struct sg_names in_fstab, for_users;
    struct sg_unit unit;

    if (!read_table(guard, _PATH_MNTTAB, is_file_system, &in_fstab, error) ||
        !read_table(guard, _PATH_MNTTAB, is_for_users, &for_users, error) ||
        !sg_unit_read(guard, mount->unit, &unit, error))
        return false;
    *is_set_up = !sg_names_has(&for_users, mount->path) &&
                 (sg_names_has(&in_fstab, mount->path) || sg_unit_has_lasting_file(&unit));
    return true;
}

/* The kernel's own come and go with its modules, and with what uses them. */
static bool is_mount_of_data(const char *unit)
{
    return !sg_starts_with(unit, "proc-") && !sg_starts_with(unit, "sys-");
}

bool sg_list_mounts(struct slurmguard *guard, struct sg_mounts *mounts, struct sg_error *error)
{
    struct sg_names units = {0}, mounted;

    *mounts = (struct sg_mounts){0};
    if (!read_table(guard, SYSTEM_MOUNTS, is_file_system, &mounted, error) ||
        !sg_units_loaded(guard, "*.mount", is_mount_of_data, &units, error))
        return false;
    SG_EACH (unit, &units) {
        struct sg_mount mount = {
            sg_bus_text(guard, *unit, "org.freedesktop.systemd1.Mount", "Where"), *unit};
        bool is_set_up;

        if (!*mount.path)
            return sg_fail(error, "systemd does not say where %s is mounted", *unit);
        if (!sg_names_has(&mounted, mount.path))
            continue;
        if (!ask_if_set_up(guard, &mount, &is_set_up, error))
            return false;
        if (is_set_up)
            SG_ADD(guard, mounts, &mount);
    }
    return sg_pool_is_whole(guard, error);
}

/* In a process of its own, as a file system whose server is away never answers. */
static void look_into(struct slurmguard *guard, const struct sg_mount *mount)
{
    struct sg_command command = {
        (const char *[]){"/usr/bin/test", "-e", sg_text(guard, "%s/.", mount->path), NULL},
        (const char *[]){NULL}, AUTOMOUNT_TIMEOUT};
    struct sg_unit unit;

    if (sg_unit_read(guard, mount->unit, &unit, NULL) && unit.state != SG_UNIT_CHANGING &&
        (unit.state != SG_UNIT_FAILED || sg_now() > unit.started_at + AUTOMOUNT_PAUSE))
        sg_run_in_unit(guard, &command, NULL, &(struct sg_error){""});
}

bool sg_find_lost_mounts(struct slurmguard *guard, const struct sg_mounts *earlier,
                         struct sg_mounts *lost, struct sg_error *error)
{
    struct sg_names mounted, on_demand;
    sg_usec deadline = sg_now() + AUTOMOUNT_TIMEOUT;

    *lost = (struct sg_mounts){0};
    if (!read_table(guard, SYSTEM_MOUNTS, is_file_system, &mounted, error) ||
        !read_table(guard, SYSTEM_MOUNTS, is_automount, &on_demand, error))
        return false;
    SG_EACH (mount, earlier)
        if (!sg_names_has(&mounted, mount->path) && sg_names_has(&on_demand, mount->path) &&
            sg_now() < deadline)
            look_into(guard, mount);
    if (!read_table(guard, SYSTEM_MOUNTS, is_file_system, &mounted, error))
        return false;
    SG_EACH (mount, earlier) {
        bool is_lost = false;

        if (!sg_names_has(&mounted, mount->path) && !ask_if_set_up(guard, mount, &is_lost, error))
            return false;
        if (is_lost)
            SG_ADD(guard, lost, mount);
    }
    return sg_pool_is_whole(guard, error);
}
