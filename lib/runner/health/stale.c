#include "runner/health/stale.h"

#include <errno.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/proc.h"
#include "systemd/daemons.h"
#include "systemd/units.h"

/* The columns: addresses, permissions, offset, device, inode, path. */
bool sg_mapping_parse(char *line, struct sg_mapping *mapping)
{
    static const char *const not_files[] = {"/memfd:", "/SYSV", "/dev/", "/[aio]"};

    line[strcspn(line, "\n")] = '\0';

    const char *permissions = sg_column(line, 1), *inode = sg_column(line, 4);
    char *path = sg_column(line, 5);

    /* Code is executable and private. Caches and shared memory are not both. */
    if (strcspn(permissions, " ") != 4 || permissions[2] != 'x' || permissions[3] != 'p' ||
        *path != '/' || !sg_take_number(&inode, UINT64_MAX, &mapping->inode))
        return false;
    for (size_t i = 0; i < SG_COUNT(not_files); i++)
        if (sg_starts_with(path, not_files[i]))
            return false;
    mapping->deleted = sg_cut_deleted(path);
    mapping->path = path;
    return true;
}

/*
 * The kernel does not mark a file that another host replaced on a network file system, or that a
 * mount now hides. Device numbers mislead on btrfs, and on overlayfs inode numbers do too.
 */
static bool is_another_file(pid_t pid, const struct sg_mapping *mapping)
{
    char path[PATH_MAX];
    struct statfs filesystem;
    struct stat file;

    /* NFS renames a file that is deleted while in use. */
    if (sg_starts_with(sg_basename(mapping->path), ".nfs"))
        return true;
    return SG_FORMAT(path, "/proc/%d/root%s", pid, mapping->path) && stat(path, &file) == 0 &&
           file.st_ino != mapping->inode && statfs(path, &filesystem) == 0 &&
           filesystem.f_type != OVERLAYFS_SUPER_MAGIC;
}

/* The last change of the file that has the path now or, if none does, of its folder; or 0. */
static int64_t replaced_at(pid_t pid, const struct sg_mapping *mapping)
{
    char path[PATH_MAX];
    struct stat file;

    if (!SG_FORMAT(path, "/proc/%d/root%s", pid, mapping->path))
        return 0;
    return stat(path, &file) == 0 || stat(dirname(path), &file) == 0 ? file.st_ctime : 0;
}

static bool add_process(struct slurmguard *guard, const struct sg_unit *unit, pid_t pid,
                        struct sg_staleness *staleness, struct sg_error *error)
{
    char path[64], line[PATH_MAX + 256];
    struct sg_mapping mapping;

    SG_FORMAT(path, "/proc/%d/maps", pid);

    FILE *maps = fopen(path, "re");

    if (!maps)
        return sg_fail(error, "cannot read %s: %s", path, strerror(errno));
    while (fgets(line, sizeof(line), maps)) {
        if (!sg_mapping_parse(line, &mapping) ||
            !(mapping.deleted || is_another_file(pid, &mapping)))
            continue;
        /* Odd, so never 0, and small enough for JSON. */
        staleness->fingerprint =
            ((staleness->fingerprint * 31 + mapping.inode * 2) | 1) & INT64_MAX;
        staleness->file = sg_copy(guard, mapping.path);
        sg_names_add(guard, &staleness->files, mapping.path);

        int64_t time = replaced_at(pid, &mapping);

        /* An older file, such as one mounted there, does not tell when it came. Clocks round. */
        if (time >= sg_wall_time_of(unit->process_started_at) - 1 &&
            (!staleness->since || time < staleness->since))
            staleness->since = time;
    }

    bool whole = !ferror(maps);

    fclose(maps);
    return whole || sg_fail(error, "cannot read %s", path);
}

/* Not slurmd's steps, and not what KillMode lets outlive the main process. */
static bool renews_all(const struct sg_unit *unit, bool runs_slurmd)
{
    return !runs_slurmd && !sg_is_slurmd_name(unit->name) &&
           (!unit->pid || sg_unit_would_kill(unit, 0));
}

bool sg_stale_read(struct slurmguard *guard, const struct sg_unit *unit,
                   struct sg_staleness *staleness, struct sg_error *error)
{
    pid_t slurmd = sg_slurmd_process(unit->pid);
    struct sg_processes processes = {0};

    *staleness = (struct sg_staleness){.file = ""};
    if (unit->pid && !add_process(guard, unit, slurmd > 0 ? slurmd : unit->pid, staleness, error))
        return false;
    if (unit->state == SG_UNIT_RUNNING && renews_all(unit, slurmd != 0) &&
        !sg_unit_processes(guard, unit->name, &processes, error))
        return false;
    for (size_t i = 0; i < processes.count; i++)
        if (processes.at[i] != unit->pid &&
            !add_process(guard, unit, processes.at[i], staleness, error) &&
            sg_process_read(processes.at[i], &(struct sg_process){0}))
            return false;
    return true;
}
