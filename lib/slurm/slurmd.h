/* A running slurmd: how it was started, and what its files, the controller and it itself say. */
#pragma once

#include "slurm/protocol.h"

struct sg_slurmd {
    const char *unit; /* "" if none runs */
    pid_t pid;
    struct sg_address address;

    const char *stepd;        /* -d, or "" */
    const char *dynamic_conf; /* --conf, or "" */
    bool cleans;              /* -c: a start kills the steps that it finds */
    bool reports_reboot;      /* -b */
    bool is_dynamic;          /* -Z: it needs no NodeName line */
    bool is_assigned;         /* -F: the controller gives it a name */
    bool notifies_systemd;    /* --systemd */

    struct sg_site site;

    /* From sg_slurmd_reach(). */
    struct sg_node node;
    unsigned release; /* as 2411 */
};

/* Nothing is known yet. */
void sg_slurmd_clear(struct slurmguard *guard, struct sg_slurmd *slurmd);

/* `arguments` and `environment` are as in /proc: strings that each end in NUL. They must last. */
void sg_slurmd_parse(const char *arguments, size_t arguments_size, const char *environment,
                     size_t environment_size, struct sg_slurmd *slurmd);

/* The same for the process in `slurmd->pid`. */
bool sg_slurmd_read_process(struct slurmguard *guard, struct sg_slurmd *slurmd,
                            struct sg_error *error);

/*
 * Describes the slurmd that `unit` runs and the configuration that it would read, once for each
 * view. With a NULL `unit` any running slurmd will do, or none. After a failure `slurmd` has what
 * was learnt.
 */
bool sg_slurmd_describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *slurmd,
                        struct sg_error *error);

/*
 * These follow sg_slurmd_describe(). The first gets slurmd's address from the controller. The
 * second does that, and also checks that slurmd answers there.
 */
bool sg_slurmd_locate(struct slurmguard *guard, struct sg_slurmd *slurmd, struct sg_error *error);
bool sg_slurmd_reach(struct slurmguard *guard, struct sg_slurmd *slurmd, struct sg_error *error);

/* Describes any slurmd, and asks the controller only if nothing else knows the node's name. */
bool sg_find_own_node(struct slurmguard *guard, struct sg_slurmd *slurmd);

/*
 * For commands about the whole cluster: the slurm.conf that this host's slurmd was given, unless
 * the user names one. Otherwise NULL, with which sg_ask() finds Slurm as sinfo would.
 */
const struct sg_address *sg_address_for_commands(struct slurmguard *guard);

/* The release in "slurm-wlm 24.11.5" as 2411; 0 if there is none. */
unsigned sg_slurm_release(const char *version);
