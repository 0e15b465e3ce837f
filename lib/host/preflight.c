#include "host/preflight.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/spawn.h"
#include "host/controller.h"
#include "host/plugstack.h"

static bool is_program(const char *path, struct sg_error *error)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return sg_fail(error, "cannot find %s: %s", path, strerror(errno));
    return (S_ISREG(file.st_mode) && file.st_mode & 0111) ||
           sg_fail(error, "%s is not executable", path);
}

bool sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error)
{
    if (!sg_equal(unit->load_state, "loaded"))
        return sg_fail(error, "the unit %s is %s", unit->name, unit->load_state);
    if (unit->refuses_restart)
        return sg_fail(error, "%s has RefuseManualStart or RefuseManualStop set", unit->name);
    if (*unit->missing_file)
        return sg_fail(error, "%s needs %s, which is missing", unit->name, unit->missing_file);
    return *unit->program != '/' || is_program(unit->program, error);
}

/* The unit may name a link that now leads to another Slurm, or a script that hides the path. */
static bool next_program(const struct sg_unit *unit, pid_t pid, char program[PATH_MAX],
                         struct sg_error *error)
{
    if (*unit->program == '/' && sg_equal(sg_basename(unit->program), "slurmd"))
        return sg_format(program, PATH_MAX, "%s", unit->program);
    return sg_process_program(pid, program) ||
           sg_fail(error, "cannot read /proc/%d/exe: %s", pid, strerror(errno));
}

bool sg_release_on_disk(struct slurmguard *guard, const struct sg_unit *unit,
                        const struct sg_slurmd *slurmd, unsigned *release, struct sg_error *error)
{
    (void)guard;
    char program[PATH_MAX], libraries[PATH_MAX + 16], version[128];
    struct sg_command command = {
        .argv = (const char *[]){program, "-V", NULL},
        .environment = (const char *[]){libraries, "LD_BIND_NOW=1", NULL},
        .patience = 10 * SG_SEC,
        .output = version,
        .output_size = sizeof(version),
    };

    SG_FORMAT(libraries, "LD_LIBRARY_PATH=%s", slurmd->address.library_path);
    if (!next_program(unit, slurmd->pid, program, error))
        return false;
    if (sg_spawn(&command, error) != 0)
        return sg_fail(error, "%s does not run: %s", program, error->text);
    *release = sg_slurm_release(version);
    return *release || sg_fail(error, "%s -V names no release", program);
}

static bool has_stepd(const struct sg_unit *unit, const struct sg_slurmd *slurmd,
                      struct sg_error *error)
{
    char program[PATH_MAX], real[PATH_MAX], stepd[PATH_MAX];

    if (*slurmd->stepd)
        return is_program(slurmd->stepd, error);
    if (!next_program(unit, slurmd->pid, program, error))
        return false;
    if (!realpath(program, real))
        return sg_fail(error, "cannot find %s: %s", program, strerror(errno));
    SG_FORMAT(stepd, "%.*sslurmstepd", (int)(sg_basename(real) - real), real);
    return is_program(stepd, error);
}

/* A new slurmd writes its state, and a configless one its configuration, before it serves. */
static bool can_write(const struct sg_slurmd *slurmd, const char *folder, struct sg_error *error)
{
    char path[PATH_MAX + 32];

    /* As slurmd sees it: our own sandbox makes some folders read-only. */
    SG_FORMAT(path, "/proc/%d/root%s", slurmd->pid, folder);

    int cause = sg_folder_write_error(path);

    if (cause == EROFS)
        return sg_fail(error, "the file system of %s is read-only", folder);
    if (cause == ENOSPC)
        return sg_fail(error, "the file system of %s is full", folder);
    /* slurmd makes a folder that is missing. */
    return true;
}

struct plugin_check {
    struct slurmguard *guard;
    const struct sg_address *address;
};

static bool required_plugin_loads(const struct sg_plugstack_line *line, void *data,
                                  struct sg_error *error)
{
    const struct plugin_check *check = data;

    return line->kind != SG_PLUGSTACK_REQUIRED ||
           sg_check_plugin(check->guard, check->address, line->path, error) ||
           sg_fail(error, "%s requires a plugin: %s", line->file, error->text);
}

static bool files_are_sound(struct slurmguard *guard, const struct sg_unit *unit,
                            struct sg_readiness *ready, struct sg_error *error)
{
    struct sg_slurmd *slurmd = &ready->slurmd;

    if (!*ready->site.node)
        return sg_fail(error, "%s defines no node for this host", ready->site.conf);
    if (slurmd->reports_reboot && ready->site.return_to_service != 2)
        return sg_fail(error, "slurmd runs with -b, so the controller would take its restart for "
                              "a reboot and mark the node down");
    return has_stepd(unit, slurmd, error) && can_write(slurmd, "/run", error) &&
           can_write(slurmd, ready->site.spool_dir, error) &&
           sg_check_site(guard, &slurmd->address, slurmd->dynamic, error) &&
           sg_plugstack_walk(ready->site.plugstack, required_plugin_loads,
                             &(struct plugin_check){guard, &slurmd->address}, error);
}

/* Both questions also show that authentication works. */
static bool peers_answer(struct slurmguard *guard, struct sg_readiness *ready,
                         struct sg_error *error)
{
    struct sg_address *address = &ready->slurmd.address;
    struct sg_greeting greeting;

    if (!sg_ask_node(guard, address, &ready->node, error))
        return false;
    address->is_assigned = !sg_equal(address->node, ready->node.name);
    SG_COPY(address->node, ready->node.name);
    address->port = ready->node.port;
    /* If we cannot hear this one we could not verify the next, and the fence would stay. */
    if (!sg_greet_slurmd(guard, address, &greeting, error))
        return false;
    if (greeting.pid != (uint64_t)ready->slurmd.pid)
        return sg_fail(error, "another slurmd than PID %d answers for node %s", ready->slurmd.pid,
                       address->node);
    ready->release = sg_slurm_release(greeting.version);
    return true;
}

bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         struct sg_readiness *ready, struct sg_error *error)
{
    unsigned on_disk = 0;

    *ready = (struct sg_readiness){0};
    if (!sg_slurmd_describe(guard, unit->name, &ready->slurmd, &ready->site, error) ||
        !sg_release_on_disk(guard, unit, &ready->slurmd, &on_disk, error) ||
        !files_are_sound(guard, unit, ready, error) || !peers_answer(guard, ready, error))
        return false;
    if (on_disk != ready->release)
        return sg_fail(error,
                       "Slurm %u.%02u is running and %u.%02u is on disk; an upgrade of Slurm "
                       "itself is the administrator's to finish",
                       ready->release / 100, ready->release % 100, on_disk / 100, on_disk % 100);
    return true;
}
