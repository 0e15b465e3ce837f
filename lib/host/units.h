/* Which units matter on this node, and how they depend on each other. */
#pragma once

#include "base/context.h"

struct sg_daemons {
    struct sg_names units;
    pid_t pid[SG_NAMES_MAX]; /* of slurmd itself, also under a wrapper script */
};

struct sg_processes {
    size_t count;
    pid_t at[256]; /* any more are left out */
};

/* Those in the service's cgroup. */
bool sg_unit_processes(struct slurmguard *guard, const char *unit, struct sg_processes *processes,
                       struct sg_error *error);

/* The slurmd that is this process or its child; 0 if there is none, or -1. */
pid_t sg_slurmd_process(pid_t main_pid);

/* The units that have a slurmd's name and really run one. */
bool sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                        struct sg_error *error);

/*
 * The services whose restart can cost jobs: those with a slurmd's name, those `named` by the site,
 * and the running ones whose restart systemd would carry over to any of these.
 */
bool sg_guarded_units(struct slurmguard *guard, const struct sg_names *named,
                      struct sg_names *guarded, struct sg_error *error);

/* Not a mere dependency, which may be one, like dbus, that needrestart leaves alone on purpose. */
bool sg_is_scanned(const struct sg_names *named, const char *unit);

/* Adds the units whose restart or stop systemd carries straight over to `unit`. */
bool sg_units_needed_by(struct slurmguard *guard, const char *unit, struct sg_names *needed,
                        struct sg_error *error);

/* Adds the active units of `among` that systemd would restart together with `restarted`. */
bool sg_units_carried_along(struct slurmguard *guard, const struct sg_names *restarted,
                            const struct sg_names *among, struct sg_names *carried,
                            struct sg_error *error);

/* Moves each unit behind those that it is ordered After=. */
bool sg_units_sort(struct slurmguard *guard, struct sg_names *units, struct sg_error *error);
