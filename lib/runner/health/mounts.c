#include "runner/health/mounts.h"

#include "systemd/transient.h"
#include "systemd/unit.h"
#include "systemd/units.h"

#define SYSTEM_MOUNTS "/proc/1/mounts"
#define BUS_MOUNT "org.freedesktop.systemd1.Mount"
#define AUTOMOUNT_TIMEOUT (20 * SG_SEC)
/* systemd gives an automount up for good after five tries in this time. */
#define AUTOMOUNT_PAUSE (10 * SG_SEC)

static bool is_for_users(const struct mntent *entry)
{
    return entry && hasmntopt(entry, "noauto") &&
           (hasmntopt(entry, "user") || hasmntopt(entry, "users"));
}

/* systemd knows a line of fstab only from the next daemon-reload on. */
static bool ask_if_configured(struct slurmguard *guard, const struct sg_mount_table *fstab,
                              const struct sg_mount *mount, bool *is_configured,
                              struct sg_error *error)
{
    *is_configured = sg_mount_at(&fstab->file_systems, mount->path) != NULL;
    return *is_configured || sg_unit_ask_if_installed(guard, mount->unit, is_configured, error);
}

/* The kernel's own come and go with its modules, and with what uses them. */
static bool is_mount_of_data(const char *unit)
{
    return !sg_starts_with(unit, "proc-") && !sg_starts_with(unit, "sys-");
}

static bool is_timer_of_the_site(const char *unit)
{
    return !sg_starts_with(unit, "slurmguard");
}

/* Since when a command that a timer has started is at work, such as a backup; 0 if none is. */
static bool find_timed_work(struct slurmguard *guard, sg_usec *since, struct sg_error *error)
{
    sg_usec booted_at = sg_bus_manager_time(guard, "FinishTimestampMonotonic");
    struct sg_names timers = {0};
    struct sg_unit unit;

    *since = 0;
    if (!sg_units_loaded(guard, "*.timer", is_timer_of_the_site, &timers, error))
        return false;
    SG_EACH (timer, &timers) {
        const char *name = sg_bus_text(guard, *timer, "org.freedesktop.systemd1.Timer", "Unit");

        /* One that began during the boot would be blamed for all that the boot has mounted. */
        if (*name && sg_unit_read(guard, name, &unit, NULL) && unit.state == SG_UNIT_CHANGING &&
            booted_at && unit.started_at > booted_at)
            *since = sg_max(*since, unit.started_at);
    }
    return true;
}

static bool has_appeared_since(struct slurmguard *guard, const char *name, sg_usec time)
{
    struct sg_unit unit;

    return time && sg_unit_read(guard, name, &unit, NULL) && unit.active_at > time;
}

bool sg_list_mounts(struct slurmguard *guard, struct sg_mounts *mounts, struct sg_error *error)
{
    struct sg_mount_table mounted, fstab;
    struct sg_names units = {0};
    sg_usec timed_work;

    *mounts = (struct sg_mounts){0};
    if (!sg_read_mount_table(guard, SYSTEM_MOUNTS, &mounted, error) ||
        !sg_read_mount_table(guard, _PATH_MNTTAB, &fstab, error) ||
        !sg_units_loaded(guard, "*.mount", is_mount_of_data, &units, error) ||
        !find_timed_work(guard, &timed_work, error))
        return false;
    SG_EACH (unit, &units) {
        struct sg_mount mount = {.path = sg_bus_text(guard, *unit, BUS_MOUNT, "Where"),
                                 .unit = *unit};
        const struct mntent *entry = sg_mount_at(&mounted.file_systems, mount.path);
        bool is_configured;

        if (!*mount.path)
            return sg_fail(error, "systemd does not say where %s is mounted", *unit);
        if (!entry || is_for_users(sg_mount_at(&fstab.file_systems, mount.path)))
            continue;
        if (!ask_if_configured(guard, &fstab, &mount, &is_configured, error))
            return false;
        mount.is_unconfigured = !is_configured;
        if (is_configured || (sg_mount_is_for_all_jobs(&mounted, entry) &&
                              !has_appeared_since(guard, *unit, timed_work)))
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
    struct sg_mount_table mounted, fstab;
    sg_usec deadline = sg_now() + AUTOMOUNT_TIMEOUT;

    *lost = (struct sg_mounts){0};
    if (!sg_read_mount_table(guard, SYSTEM_MOUNTS, &mounted, error))
        return false;
    SG_EACH (mount, earlier)
        if (!sg_mount_at(&mounted.file_systems, mount->path) &&
            sg_mount_at(&mounted.automounts, mount->path) && sg_now() < deadline)
            look_into(guard, mount);
    if (!sg_read_mount_table(guard, SYSTEM_MOUNTS, &mounted, error) ||
        !sg_read_mount_table(guard, _PATH_MNTTAB, &fstab, error))
        return false;
    SG_EACH (mount, earlier) {
        bool is_wanted = true;

        if (sg_mount_at(&mounted.file_systems, mount->path))
            continue;
        if (!mount->is_unconfigured && !ask_if_configured(guard, &fstab, mount, &is_wanted, error))
            return false;
        if (is_wanted)
            SG_ADD(guard, lost, mount);
    }
    return sg_pool_is_whole(guard, error);
}
