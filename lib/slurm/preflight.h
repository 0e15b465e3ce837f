/* Whether a new process would come up in place of the running one. These change nothing. */
#pragma once

#include "slurm/slurmd.h"
#include "systemd/unit.h"

/* For any service: systemd would accept the restart, and finds its files. */
bool sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error);

/* For the one that runs slurmd, after sg_slurmd_reach(). */
bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         const struct sg_slurmd *slurmd, struct sg_error *error);

/* The slurmd that a restart would run. */
struct sg_next_slurmd {
    const char *program;
    const char *version; /* as "24.11.5" */
    unsigned release;    /* as 2411 */
};

/* Runs it with -V, which also shows that its libraries load. */
bool sg_find_next_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         const struct sg_slurmd *slurmd, struct sg_next_slurmd *next,
                         struct sg_error *error);

/* Whether the slurmd on disk, `next`, is of another version than the one that the unit runs. */
bool sg_slurm_has_changed(struct slurmguard *guard, const struct sg_unit *unit,
                          struct sg_next_slurmd *next);

/* Whether that slurmd would load these plugins, each given by path or by name in PluginDir. */
bool sg_plugins_load(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     const struct sg_next_slurmd *next, const struct sg_names *plugins,
                     struct sg_error *error);
