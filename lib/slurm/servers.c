#include "slurm/role.h"

#include <stdlib.h>
#include <systemd/sd-login.h>

#include "base/proc.h"
#include "slurm/slurmd.h"

struct server {
    const char *name;
    uid_t slurm_uid;
};

/* Debian's file is slurmctld-wlm. */
static bool has_name(pid_t pid, const struct sg_process *process, const void *name)
{
    char program[PATH_MAX];

    return sg_starts_with(process->name, name) && sg_process_program(pid, program) &&
           sg_starts_with(sg_basename(program), name);
}

/* This gives the system's unit, which for all of a user's own units is user@UID.service. */
static bool is_in_unit(pid_t pid, const char *name)
{
    char *unit = NULL;
    bool is_in = sd_pid_get_unit(pid, &unit) >= 0 && sg_starts_with(unit, name);

    free(unit);
    return is_in;
}

/* The unit tells of a server whose own configuration has another SlurmUser. */
static bool is_server(pid_t pid, const struct sg_process *process, const void *data)
{
    const struct server *server = data;

    return has_name(pid, process, server->name) &&
           (sg_process_belongs_to(pid, process, 0) ||
            sg_process_belongs_to(pid, process, server->slurm_uid) ||
            is_in_unit(pid, server->name));
}

const char *sg_find_slurm_server(struct slurmguard *guard)
{
    static const char *const names[] = {"slurmctld", "slurmdbd"};

    for (size_t i = 0; i < SG_COUNT(names); i++) {
        struct sg_slurmd slurmd;

        /* While Slurm's configuration cannot be read, anyone may be SlurmUser. */
        if (sg_process_find(has_name, names[i]) > 0 &&
            (!sg_slurmd_describe(guard, NULL, &slurmd, NULL) ||
             sg_process_find(is_server, &(struct server){names[i], (uid_t)slurmd.site.slurm_uid})))
            return names[i];
    }
    return NULL;
}
