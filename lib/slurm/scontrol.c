#include "slurm/scontrol.h"

#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/spawn.h"

#define ORDER_TIMEOUT (30 * SG_SEC)

/* That of slurmd's own installation comes first. */
const char *sg_find_scontrol(struct slurmguard *guard, const struct sg_slurmd *slurmd,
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

const char *sg_without_reboot_words(struct slurmguard *guard, const char *reason)
{
    const char *added = strstr(reason, SG_REBOOT_WORDS);

    return added ? sg_text(guard, "%.*s", (int)(added - reason), reason) : reason;
}

bool sg_run_scontrol_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                            bool stays_down, struct sg_error *error)
{
    const struct sg_address *address = &slurmd->address;
    const char *scontrol = sg_find_scontrol(guard, slurmd, error);
    /* Not ASAP, which would drain the node. */
    const char *plain[] = {scontrol, "reboot", address->node, NULL};
    /* Slurm 22.05 would replace the whole of a reason that has its words already. */
    const char *reason =
        sg_text(guard, "reason=%s", sg_without_reboot_words(guard, slurmd->node.reason));
    const char *to_down[] = {scontrol, "reboot", "nextstate=DOWN", reason, address->node, NULL};
    struct sg_error cause;
    struct sg_command command = {
        .argv = stays_down ? to_down : plain,
        .environment =
            (const char *[]){sg_text(guard, "LD_LIBRARY_PATH=%s", address->library_path),
                             *address->conf ? sg_text(guard, "SLURM_CONF=%s", address->conf) : NULL,
                             NULL},
        .timeout = ORDER_TIMEOUT,
    };

    return scontrol && (sg_spawn(guard, &command, NULL, &cause) == 0 ||
                        sg_fail(error, "scontrol reboot fails: %s", cause.text));
}
