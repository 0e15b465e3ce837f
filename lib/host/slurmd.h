/* How a running slurmd was started. */
#pragma once

#include "base/context.h"
#include "controller/protocol.h"

struct sg_slurmd {
    pid_t pid;
    struct sg_address address; /* as far as its options and environment give it */
    char stepd[PATH_MAX];      /* -d, or "" */
    bool cleans;               /* -c: a start kills the steps that it finds */
    bool reports_reboot;       /* -b */
    bool dynamic;              /* -Z or -F: it needs no NodeName line */
    bool notifies_systemd;     /* --systemd */
};

/* `arguments` and `environment` are as in /proc: strings that each end in NUL. */
void sg_slurmd_parse(const char *arguments, size_t arguments_size, const char *environment,
                     size_t environment_size, struct sg_slurmd *slurmd);

/*
 * Describes the slurmd that `unit` runs and the configuration that it would read now. With a NULL
 * `unit` any running slurmd will do, or none. `slurmd->address` is complete but for the port.
 */
bool sg_slurmd_describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *slurmd,
                        struct sg_site *site, struct sg_error *error);

/* The release in "slurm-wlm 24.11.5" as 2411; 0 if there is none. */
unsigned sg_slurm_release(const char *version);
