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

static bool is_program(struct slurmguard *guard, const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return sg_fail(guard, "cannot find %s: %s", path, strerror(errno));
    return (S_ISREG(file.st_mode) && file.st_mode & 0111) ||
           sg_fail(guard, "%s is not executable", path);
}

bool sg_preflight_unit(struct slurmguard *guard, const struct sg_unit *unit)
{
    if (!sg_equal(unit->load_state, "loaded"))
        return sg_fail(guard, "the unit %s is %s", unit->name, unit->load_state);
    if (unit->refuses_restart)
        return sg_fail(guard, "%s has RefuseManualStart or RefuseManualStop set", unit->name);
    if (*unit->missing_file)
        return sg_fail(guard, "%s needs %s, which is missing", unit->name, unit->missing_file);
    return *unit->program != '/' || is_program(guard, unit->program);
}

/* The unit may name a link that now leads to another Slurm, or a script that hides the path. */
static bool next_program(struct slurmguard *guard, const struct sg_unit *unit, pid_t pid,
                         char program[PATH_MAX])
{
    if (*unit->program == '/' && sg_equal(sg_basename(unit->program), "slurmd"))
        return sg_format(program, PATH_MAX, "%s", unit->program);
    return sg_process_program(pid, program) ||
           sg_fail(guard, "cannot read /proc/%d/exe: %s", pid, strerror(errno));
}

bool sg_release_on_disk(struct slurmguard *guard, const struct sg_unit *unit,
                        const struct sg_slurmd *slurmd, unsigned *release)
{
    char program[PATH_MAX], libraries[PATH_MAX + 16], version[128];
    struct sg_command command = {
        .argv = (const char *[]){program, "-V", NULL},
        .environment = (const char *[]){libraries, "LD_BIND_NOW=1", NULL},
        .patience = 10 * SG_SEC,
        .output = version,
        .output_size = sizeof(version),
    };

    SG_FORMAT(libraries, "LD_LIBRARY_PATH=%s", slurmd->address.library_path);
    if (!next_program(guard, unit, slurmd->pid, program))
        return false;
    if (sg_spawn(guard, &command) != 0)
        return sg_fail(guard, "%s does not run: %s", program, guard->message);
    *release = sg_slurm_release(version);
    return *release || sg_fail(guard, "%s -V names no release", program);
}

static bool has_stepd(struct slurmguard *guard, const struct sg_unit *unit,
                      const struct sg_slurmd *slurmd)
{
    char program[PATH_MAX], real[PATH_MAX], stepd[PATH_MAX];

    if (*slurmd->stepd)
        return is_program(guard, slurmd->stepd);
    if (!next_program(guard, unit, slurmd->pid, program))
        return false;
    if (!realpath(program, real))
        return sg_fail(guard, "cannot find %s: %s", program, strerror(errno));
    SG_FORMAT(stepd, "%.*sslurmstepd", (int)(sg_basename(real) - real), real);
    return is_program(guard, stepd);
}

/* A new slurmd writes its state, and a configless one its configuration, before it serves. */
static bool can_write(struct slurmguard *guard, const struct sg_slurmd *slurmd, const char *folder)
{
    char path[PATH_MAX + 32];

    /* As slurmd sees it: our own sandbox makes some folders read-only. */
    SG_FORMAT(path, "/proc/%d/root%s", slurmd->pid, folder);

    int error = sg_folder_write_error(path);

    if (error == EROFS)
        return sg_fail(guard, "the file system of %s is read-only", folder);
    if (error == ENOSPC)
        return sg_fail(guard, "the file system of %s is full", folder);
    /* slurmd makes a folder that is missing. */
    return true;
}

static bool required_plugin_loads(struct slurmguard *guard, const struct sg_plugstack_line *line,
                                  void *address)
{
    return line->kind != SG_PLUGSTACK_REQUIRED || sg_check_plugin(guard, address, line->path) ||
           sg_fail(guard, "%s requires a plugin: %s", line->file, guard->message);
}

static bool files_are_sound(struct slurmguard *guard, const struct sg_unit *unit,
                            struct sg_readiness *ready)
{
    struct sg_slurmd *slurmd = &ready->slurmd;

    if (!*ready->site.node)
        return sg_fail(guard, "%s defines no node for this host", ready->site.conf);
    if (slurmd->reports_reboot && ready->site.return_to_service != 2)
        return sg_fail(guard, "slurmd runs with -b, so the controller would take its restart for "
                              "a reboot and mark the node down");
    return has_stepd(guard, unit, slurmd) && can_write(guard, slurmd, "/run") &&
           can_write(guard, slurmd, ready->site.spool_dir) &&
           sg_check_site(guard, &slurmd->address, slurmd->dynamic) &&
           sg_plugstack_walk(guard, ready->site.plugstack, required_plugin_loads, &slurmd->address);
}

/* Both questions also show that authentication works. */
static bool peers_answer(struct slurmguard *guard, struct sg_readiness *ready)
{
    struct sg_address *address = &ready->slurmd.address;
    struct sg_greeting greeting;

    if (!sg_ask_node(guard, address, &ready->node))
        return false;
    address->is_assigned = !sg_equal(address->node, ready->node.name);
    SG_COPY(address->node, ready->node.name);
    address->port = ready->node.port;
    /* If we cannot hear this one we could not verify the next, and the fence would stay. */
    if (!sg_greet_slurmd(guard, address, &greeting))
        return false;
    if (greeting.pid != (uint64_t)ready->slurmd.pid)
        return sg_fail(guard, "another slurmd than PID %d answers for node %s", ready->slurmd.pid,
                       address->node);
    ready->release = sg_slurm_release(greeting.version);
    return true;
}

bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         struct sg_readiness *ready)
{
    unsigned on_disk = 0;

    *ready = (struct sg_readiness){0};
    if (!sg_slurmd_describe(guard, unit->name, &ready->slurmd, &ready->site) ||
        !sg_release_on_disk(guard, unit, &ready->slurmd, &on_disk) ||
        !files_are_sound(guard, unit, ready) || !peers_answer(guard, ready))
        return false;
    if (on_disk != ready->release)
        return sg_fail(guard,
                       "Slurm %u.%02u is running and %u.%02u is on disk; an upgrade of Slurm "
                       "itself is the administrator's to finish",
                       ready->release / 100, ready->release % 100, on_disk / 100, on_disk % 100);
    return true;
}
