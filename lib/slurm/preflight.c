#include "slurm/preflight.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/spawn.h"
#include "slurm/plugstack.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"

#define PLUGIN_CHECK LIBEXEC_DIR "/plugin-check.so"
#define VERSION_TIMEOUT (10 * SG_SEC)
/* slurmd waits 20 s for a device that is missing. */
#define GRES_TIMEOUT (40 * SG_SEC)

bool sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error)
{
    if (!sg_equal(unit->load_state, "loaded"))
        return sg_fail(error, "the unit %s is %s", unit->name, unit->load_state);
    if (unit->refuses_restart)
        return sg_fail(error, "%s has RefuseManualStart or RefuseManualStop set", unit->name);
    if (*unit->missing_file)
        return sg_fail(error, "%s needs %s, which is missing", unit->name, unit->missing_file);
    return *unit->program != '/' || sg_is_program(unit->program, error);
}

static const char *library_path(struct slurmguard *guard, const struct sg_slurmd *slurmd)
{
    return sg_text(guard, "LD_LIBRARY_PATH=%s", slurmd->address.library_path);
}

bool sg_find_next_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         const struct sg_slurmd *slurmd, struct sg_next_slurmd *next,
                         struct sg_error *error)
{
    char running[PATH_MAX];
    struct sg_error cause;
    const char *output;

    /* The unit may name a link that now leads to another Slurm, or a script that hides the path. */
    if (*unit->program == '/' && sg_equal(sg_basename(unit->program), "slurmd"))
        next->program = unit->program;
    else if (sg_process_program(slurmd->pid, running))
        next->program = sg_copy(guard, running);
    else
        return sg_fail(error, "cannot read /proc/%d/exe: %s", slurmd->pid, strerror(errno));

    struct sg_command command = {
        .argv = (const char *[]){next->program, "-V", NULL},
        .environment = (const char *[]){library_path(guard, slurmd), "LD_BIND_NOW=1", NULL},
        .timeout = VERSION_TIMEOUT,
    };

    if (sg_spawn(guard, &command, &output, &cause) != 0)
        return sg_fail(error, "%s does not run: %s", next->program, cause.text);
    output += strcspn(output, "0123456789");
    next->version = sg_text(guard, "%.*s", (int)strspn(output, "0123456789."), output);
    next->release = sg_slurm_release(output);
    return next->release || sg_fail(error, "%s -V names no release", next->program);
}

/* A version is followed by no further digit. */
static bool holds_version(const char *program, const char *version)
{
    int fd = open(program, O_RDONLY | O_CLOEXEC);
    size_t size = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END), length = strlen(version);
    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0), *at = start;
    bool is_found = false;

    if (fd >= 0)
        close(fd);
    if (start == MAP_FAILED)
        return false;
    while (!is_found && (at = memmem(at, size - 1 - (size_t)(at - start), version, length)))
        is_found = !isdigit((unsigned char)*(at += length));
    munmap(start, size);
    return is_found;
}

/* By the programs themselves: after such an upgrade, libslurm may not reach the old slurmd. */
bool sg_slurm_has_changed(struct slurmguard *guard, const struct sg_unit *unit,
                          struct sg_next_slurmd *next)
{
    struct sg_slurmd slurmd;

    sg_slurmd_clear(guard, &slurmd);
    slurmd.pid = sg_slurmd_process(unit->pid);
    return slurmd.pid > 0 && sg_slurmd_read_process(guard, &slurmd, NULL) &&
           sg_find_next_slurmd(guard, unit, &slurmd, next, NULL) &&
           holds_version(next->program, next->version) &&
           !holds_version(sg_text(guard, "/proc/%d/exe", slurmd.pid), next->version);
}

static const char *find_plugin(struct slurmguard *guard, const struct sg_site *site,
                               const char *name)
{
    struct sg_names folders = sg_split(guard, site->plugin_dirs, ":");

    if (*name == '/')
        return name;
    SG_EACH (folder, &folders) {
        const char *path = sg_text(guard, "%s/%s", *folder, name);

        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

bool sg_plugins_load(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     const struct sg_next_slurmd *next, const struct sg_names *plugins,
                     struct sg_error *error)
{
    const char *paths = "SLURMGUARD_PLUGINS=";

    SG_EACH (name, plugins) {
        const char *path = find_plugin(guard, &slurmd->site, *name);

        if (!path)
            return sg_fail(error, "the plugin %s is not in %s", *name, slurmd->site.plugin_dirs);
        paths = sg_text(guard, "%s:%s", paths, path);
    }

    struct sg_command command = {
        .argv = (const char *[]){next->program, "-V", NULL},
        .environment = (const char *[]){library_path(guard, slurmd), paths,
                                        sg_text(guard, "SLURMGUARD_VERSION=%s", next->version),
                                        ("LD_PRELOAD=" PLUGIN_CHECK), NULL},
        .timeout = VERSION_TIMEOUT,
    };

    /* The loader would only warn. */
    if (access(PLUGIN_CHECK, R_OK) < 0)
        return sg_fail(error, "cannot read " PLUGIN_CHECK ": %s", strerror(errno));
    return sg_spawn(guard, &command, NULL, error) == 0;
}

struct spank_check {
    struct slurmguard *guard;
    const struct sg_slurmd *slurmd;
    const struct sg_next_slurmd *next;
};

static bool required_plugin_loads(const struct sg_plugstack_line *line, void *data,
                                  struct sg_error *error)
{
    const struct spank_check *check = data;
    struct sg_error cause;

    return line->kind != SG_PLUGSTACK_REQUIRED ||
           sg_plugins_load(check->guard, check->slurmd, check->next,
                           &(struct sg_names){.count = 1, .at = (const char *[]){line->path}},
                           &cause) ||
           sg_fail(error, "%s requires a plugin: %s", line->file, cause.text);
}

static bool has_stepd(struct slurmguard *guard, const struct sg_slurmd *slurmd, const char *program,
                      struct sg_error *error)
{
    char real[PATH_MAX];

    if (*slurmd->stepd)
        return sg_is_program(slurmd->stepd, error);
    if (!realpath(program, real))
        return sg_fail(error, "cannot find %s: %s", program, strerror(errno));
    return sg_is_program(sg_text(guard, "%.*sslurmstepd", (int)(sg_basename(real) - real), real),
                         error);
}

/* A new slurmd writes its state, and a configless one its configuration, before it serves. */
static bool can_write(struct slurmguard *guard, const struct sg_slurmd *slurmd, const char *folder,
                      struct sg_error *error)
{
    /* As slurmd sees it: our own sandbox makes some folders read-only. */
    int cause = sg_folder_write_error(sg_text(guard, "/proc/%d/root%s", slurmd->pid, folder));

    if (cause == EROFS)
        return sg_fail(error, "the file system of %s is read-only", folder);
    if (cause == ENOSPC)
        return sg_fail(error, "the file system of %s is full", folder);
    /* slurmd makes a folder that is missing. */
    return true;
}

/*
 * With -G slurmd goes through its start as far as gres.conf, and exits: it reads slurm.conf and
 * cgroup.conf, finds its node, and loads the plugins for authentication, cgroups and GRES.
 * It is not given -F or --conf-server, with which it would register, or replace the running one's
 * files.
 */
static bool passes_own_check(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                             const char *program, struct sg_error *error)
{
    const struct sg_address *address = &slurmd->address;
    struct sg_error cause;
    struct sg_command command = {
        .argv =
            (const char *[]){program, "-G", "-N", address->node, slurmd->is_dynamic ? "-Z" : NULL,
                             *slurmd->dynamic_conf ? "--conf" : NULL, slurmd->dynamic_conf, NULL},
        /* With auth/slurm it would otherwise die of the socket that the running slurmd holds. */
        .environment =
            (const char *[]){"SLURM_CONFIG_FETCH=1", library_path(guard, slurmd),
                             *address->conf ? sg_text(guard, "SLURM_CONF=%s", address->conf) : NULL,
                             NULL},
        .timeout = GRES_TIMEOUT,
    };

    return sg_run_in_unit(guard, &command, NULL, &cause) == 0 ||
           sg_fail(error, "slurmd -G fails: %s", cause.text);
}

bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         const struct sg_slurmd *slurmd, struct sg_error *error)
{
    const struct sg_site *site = &slurmd->site;
    struct sg_next_slurmd next;

    if (!sg_find_next_slurmd(guard, unit, slurmd, &next, error))
        return false;
    if (next.release != slurmd->release)
        return sg_fail(error,
                       "Slurm %u.%02u is running and %u.%02u is on disk; you must finish "
                       "an upgrade of Slurm itself",
                       slurmd->release / 100, slurmd->release % 100, next.release / 100,
                       next.release % 100);
    if (slurmd->reports_reboot && site->return_to_service != 2)
        return sg_fail(error, "slurmd runs with -b, so the controller would take its restart for a "
                              "reboot and mark the node down");
    return has_stepd(guard, slurmd, next.program, error) &&
           can_write(guard, slurmd, "/run", error) &&
           can_write(guard, slurmd, site->spool_dir, error) &&
           sg_plugins_load(guard, slurmd, &next, &site->plugins, error) &&
           sg_plugstack_walk(guard, site->plugstack, required_plugin_loads,
                             &(struct spank_check){guard, slurmd, &next}, error) &&
           passes_own_check(guard, slurmd, next.program, error);
}
