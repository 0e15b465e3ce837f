#include "host/reboot.h"

#include <unistd.h>

#include "base/proc.h"
#include "host/transient.h"

#define QUESTION_TIMEOUT SG_MINUTE
#define ORDER_TIMEOUT (30 * SG_SEC)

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
    return status >= 0 || sg_fail(error, "cannot tell whether a reboot is needed: %s", cause.text);
}

static bool is_program(pid_t pid, const struct sg_process *process, const void *name)
{
    char program[PATH_MAX];

    return sg_equal(process->name, name) && sg_process_program(pid, program) &&
           sg_equal(sg_basename(program), name);
}

const char *sg_find_slurm_server(void)
{
    static const char *const servers[] = {"slurmctld", "slurmdbd"};

    for (size_t i = 0; i < SG_COUNT(servers); i++)
        if (sg_process_find(is_program, servers[i]) > 0)
            return servers[i];
    return NULL;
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

bool sg_preflight_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         struct sg_error *error)
{
    const struct sg_site *site = &slurmd->site;
    sg_usec length = length_of_last_boot(guard);

    if (!site->has_reboot_program)
        return sg_fail(error, "%s sets no RebootProgram, so Slurm cannot reboot the node",
                       site->conf);
    if (length >= site->resume_timeout * SG_SEC)
        return sg_fail(error,
                       "the last boot took %u s, and with ResumeTimeout=%u the controller would "
                       "set the node down before it is back",
                       (unsigned)((length + SG_SEC - 1) / SG_SEC), (unsigned)site->resume_timeout);
    return find_scontrol(guard, slurmd, error) != NULL;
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
