/* Everything that needs libslurm, through slurmguard-controller and under a deadline. */
#pragma once

#include "base/clock.h"
#include "base/context.h"
#include "controller/protocol.h"

/* These read only files. */
bool sg_ask_site(struct slurmguard *guard, const struct sg_address *address, struct sg_site *site,
                 struct sg_error *error);
/* The node is defined, cgroup.conf parses, and the plugins that slurm.conf names load. */
bool sg_check_site(struct slurmguard *guard, const struct sg_address *address, bool dynamic,
                   struct sg_error *error);
/* A SPANK plugin loads and is of this release. */
bool sg_check_plugin(struct slurmguard *guard, const struct sg_address *address, const char *file,
                     struct sg_error *error);

bool sg_greet_slurmd(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_greeting *greeting, struct sg_error *error);

/* These ask the controller. */
bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *node,
                 struct sg_error *error);
bool sg_count_nodes(struct slurmguard *guard, const struct sg_address *address, uint64_t *count,
                    struct sg_error *error);
bool sg_check_right(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_error *error);

#define SG_JOBS_MAX 256

struct sg_jobs {
    uint32_t ids[SG_JOBS_MAX];
    size_t count;
};

/*
 * When those of `jobs` that run on the node must have ended; 0 if none does. Each costs a request.
 * NULL loads every job of the cluster instead.
 */
enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, int64_t *end, struct sg_error *error);
/* Whether the node has one of `leases` for a gap, or could take one. */
enum sg_answer sg_ask_gap_lease(struct slurmguard *guard, const struct sg_address *address,
                                uint64_t leases, struct sg_error *error);

/* Closes the node for at least `length` from now. Unless `slots` is 0, it takes one of as many. */
enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              sg_usec length, uint64_t slots, bool over_jobs,
                              struct sg_error *error);
/* Makes or moves the node's gap, which takes one of `leases`. */
enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              int64_t start, uint64_t leases, struct sg_error *error);
bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             struct sg_error *error);
