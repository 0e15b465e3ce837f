/* Finding units, and how they depend on each other. */
#pragma once

#include "base/names.h"

struct sg_processes SG_LIST_OF(pid_t);

/* Those in the service's cgroup. */
bool sg_unit_processes(struct slurmguard *guard, const char *unit, struct sg_processes *processes,
                       struct sg_error *error);

bool sg_is_guarded_by_default(const char *unit);

/* These add to `units`. The first finds those that systemd has loaded and the glob matches. */
bool sg_units_loaded(struct slurmguard *guard, const char *pattern,
                     bool (*is_wanted)(const char *unit), struct sg_names *units,
                     struct sg_error *error);
/* Those with slurmd's usual names, running or not. */
bool sg_units_named_slurmd(struct slurmguard *guard, struct sg_names *units,
                           struct sg_error *error);
/* Likewise those that only have a file so far, such as one that a boot script is to start. */
bool sg_unit_files_named_slurmd(struct slurmguard *guard, struct sg_names *units,
                                struct sg_error *error);
/*
 * The names in `patterns`, and the loaded services that match a glob there or are guarded by
 * default.
 */
bool sg_units_matching(struct slurmguard *guard, const struct sg_names *patterns,
                       struct sg_names *units, struct sg_error *error);
/* The units whose restart or stop systemd propagates straight to `unit`. */
bool sg_units_needed_by(struct slurmguard *guard, const char *unit, struct sg_names *units,
                        struct sg_error *error);

/* Whether a boot, a device or slurmd pulls the unit in, by however many steps. */
bool sg_unit_ask_if_wanted_at_boot(struct slurmguard *guard, const char *unit, bool *is_wanted,
                                   struct sg_error *error);
/* By a timer, a socket or a path. */
bool sg_unit_is_started_on_demand(struct slurmguard *guard, const char *unit);

/* The units whose restart reaches a unit, by however many steps. */
struct sg_links {
    const char *unit;
    struct sg_names all;
    struct sg_names restarting; /* the others may stop it, and leave it stopped */
};

bool sg_unit_links(struct slurmguard *guard, const char *unit, struct sg_links *links,
                   struct sg_error *error);

/*
 * False if the unit is ordered After= one that is still starting. A restart would leave it down
 * until that start has ended.
 */
bool sg_unit_could_start_now(struct slurmguard *guard, const char *unit, struct sg_error *error);

/* Moves each unit behind those that it is ordered After=. */
bool sg_units_sort(struct slurmguard *guard, struct sg_names *units, struct sg_error *error);
