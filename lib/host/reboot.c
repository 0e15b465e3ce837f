#include "host/reboot.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/proc.h"
#include "host/transient.h"

#define QUESTION_TIMEOUT SG_MINUTE
#define ORDER_TIMEOUT (30 * SG_SEC)
/* From here on an exit status is the shell's or systemd's, and no answer. */
#define CANNOT_EXECUTE 126

bool sg_find_reboot_reason(struct slurmguard *guard, const char *program, const char **reason,
                           struct sg_error *error)
{
    struct sg_command command = {
        (const char *[]){*program ? program : LIBEXEC_DIR "/reboot-needed", NULL},
        (const char *[]){SG_SAFE_PATH, NULL}, QUESTION_TIMEOUT};
    const char *output = NULL;
    struct sg_error cause;
    int status = sg_run_in_unit(guard, &command, &output, &cause);

    /* The site's program may print something new each time, which would hide a loop. */
    *reason = status != 0           ? ""
              : *program || !output ? sg_text(guard, "%s exits 0", command.argv[0])
                                    : sg_last_line(guard, output);
    return (status >= 0 && status < CANNOT_EXECUTE) ||
           sg_fail(error, "cannot tell whether a reboot is needed: %s", cause.text);
}

/* As systemd-analyze counts it; 0 if that is not known. A container has the host's clock. */
static sg_usec length_of_last_boot(struct slurmguard *guard)
{
    sg_usec finished_at = sg_bus_manager_time(guard, "FinishTimestampMonotonic");

    if (finished_at && !sg_bus_manager_time(guard, "KernelTimestamp"))
        return finished_at -
               sg_min(sg_bus_manager_time(guard, "UserspaceTimestampMonotonic"), finished_at);
    return finished_at ? finished_at + sg_bus_manager_time(guard, "FirmwareTimestampMonotonic") : 0;
}

/* That of slurmd's own installation comes first. */
static const char *find_scontrol(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                                 struct sg_error *error)
{
    char program[PATH_MAX] = "/usr/sbin/slurmd";

    sg_process_program(slurmd->pid, program);

    const char *const places[] = {
        sg_text(guard, "%.*s../bin/scontrol", (int)(sg_basename(program) - program), program),
        "/usr/local/bin/scontrol", "/usr/bin/scontrol"};

    for (size_t i = 0; i < SG_COUNT(places); i++)
        if (access(places[i], X_OK) == 0)
            return places[i];
    sg_explain(error, "scontrol is not installed on this node, and only it can order a reboot");
    return NULL;
}

/* From 26.05 it may name a PowerAction instead of a file. */
static bool has_reboot_program(struct slurmguard *guard, const struct sg_site *site,
                               struct sg_error *error)
{
    const char *setting = site->reboot_program;
    const char *program = sg_text(guard, "%.*s", (int)strcspn(setting, " \t"), setting);

    if (!*program)
        return sg_fail(error, "%s sets no RebootProgram, so Slurm cannot reboot the node",
                       site->conf);
    return *program != '/' || access(program, X_OK) == 0 ||
           sg_fail(error, "slurmd cannot run the RebootProgram %s: %s", program, strerror(errno));
}

static bool boots_in_time(struct slurmguard *guard, const struct sg_site *site,
                          struct sg_error *error)
{
    sg_usec length = length_of_last_boot(guard);

    return length < site->resume_timeout * SG_SEC ||
           sg_fail(error,
                   "the last boot took %u s, and with ResumeTimeout=%u the controller would set "
                   "the node down before it is back",
                   (unsigned)((length + SG_SEC - 1) / SG_SEC), (unsigned)site->resume_timeout);
}

/* A node without a disk would forget its fence. */
static bool keeps_state(struct slurmguard *guard, struct sg_error *error)
{
    struct statfs folder;

    return statfs(guard->state_dir, &folder) < 0 ||
           (folder.f_type != TMPFS_MAGIC && (uint32_t)folder.f_type != RAMFS_MAGIC) ||
           sg_fail(error, "%s is kept in memory, so nothing would open the node after a reboot",
                   guard->state_dir);
}

bool sg_has_reboot_fault(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         enum sg_reboot_fault fault, struct sg_error *cause)
{
    switch (fault) {
    case SG_NO_REBOOT_PROGRAM:
        return !has_reboot_program(guard, &slurmd->site, cause);
    case SG_SHORT_RESUME_TIMEOUT:
        return !boots_in_time(guard, &slurmd->site, cause);
    case SG_NO_SCONTROL:
        return !find_scontrol(guard, slurmd, cause);
    default:
        return !keeps_state(guard, cause);
    }
}

bool sg_preflight_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         struct sg_error *error)
{
    for (enum sg_reboot_fault fault = 0; fault < SG_REBOOT_FAULT_COUNT; fault++)
        if (sg_has_reboot_fault(guard, slurmd, fault, error))
            return false;
    return true;
}

bool sg_order_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     struct sg_error *error)
{
    const struct sg_address *address = &slurmd->address;
    const char *scontrol = find_scontrol(guard, slurmd, error);
    struct sg_error cause;
    /* Not ASAP, which would drain the node. */
    struct sg_command command = {
        .argv = (const char *[]){scontrol, "reboot", address->node, NULL},
        .environment =
            (const char *[]){sg_text(guard, "LD_LIBRARY_PATH=%s", address->library_path),
                             *address->conf ? sg_text(guard, "SLURM_CONF=%s", address->conf) : NULL,
                             NULL},
        .timeout = ORDER_TIMEOUT,
    };

    return scontrol && (sg_spawn(guard, &command, NULL, &cause) == 0 ||
                        sg_fail(error, "scontrol reboot fails: %s", cause.text));
}
