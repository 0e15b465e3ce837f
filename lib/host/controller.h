/* Everything that needs libslurm, through slurmguard-controller and under a deadline. */
#pragma once

#include "base/clock.h"
#include "base/context.h"
#include "state/progress.h"

/* This reads only files. */
bool sg_ask_site(struct slurmguard *guard, const struct sg_address *address, struct sg_site *site,
                 struct sg_error *error);

bool sg_ping_slurmd(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_slurmd_reply *reply, struct sg_error *error);

/* These go to the controller. */
bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *node,
                 struct sg_error *error);
/* Likewise, but it gives up soon. */
bool sg_peek_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *node);
bool sg_count_nodes(struct slurmguard *guard, const struct sg_address *address, uint64_t *count,
                    struct sg_error *error);
/* Those of slurmguard's that cover the node. */
bool sg_count_reservations(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error);
bool sg_set_reason(struct slurmguard *guard, const struct sg_address *address, const char *reason,
                   struct sg_error *error);
bool sg_ask_reboot_rules(struct slurmguard *guard, const struct sg_address *address,
                         struct sg_reboot_rules *rules, struct sg_error *error);
/* Only to put back a drain of the site's. */
bool sg_drain_node(struct slurmguard *guard, const struct sg_address *address, const char *reason,
                   struct sg_error *error);
bool sg_check_right(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_error *error);

struct sg_jobs SG_LIST_OF(uint64_t);

/*
 * When those of `jobs` that run on the node must have ended; 0 if none does. Each costs a request.
 * NULL loads every job of the cluster instead.
 */
enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, int64_t *end, struct sg_error *error);
/* Likewise, but it gives up soon, and an empty list loads every job. */
bool sg_peek_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                      const struct sg_jobs *jobs, int64_t *end);
/* See controller/comment_line.h; "" clears. "Taken" means that the site uses the Comment, which
 * stays. */
enum sg_answer sg_set_comment(struct slurmguard *guard, const struct sg_address *address,
                              const char *news, struct sg_error *error);
/* "Done" if the node has one of `leases`, or could get one for a gap that begins by `latest`. */
enum sg_answer sg_ask_gap_lease(struct slurmguard *guard, const struct sg_address *address,
                                uint64_t leases, int64_t *latest, struct sg_error *error);

/* Closes the node for at least the fence's length from now, and takes a slot if it is one. */
enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_fence *fence, bool over_jobs, struct sg_error *error);
/* Makes or moves the node's gap, which takes a lease. */
enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_gap_plan *gap, struct sg_error *error);
bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             struct sg_error *error);

/* False if the helper is gone, or cannot load its libraries. */
bool sg_helper_starts(struct slurmguard *guard, const struct sg_address *address);
