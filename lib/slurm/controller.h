/* Everything that needs libslurm, through slurmguard-controller and under a deadline. */
#pragma once

#include "base/clock.h"
#include "base/context.h"
#include "rollout/trials/trial.h"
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
/* For more, one list of all jobs is cheaper than a request for each. */
#define SG_FEW_JOBS 16

/* Those of `jobs` that run on the node. Each costs a request; NULL loads every job instead. */
enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, struct sg_running *running,
                               struct sg_error *error);
/* Likewise, but it gives up soon, and an empty list loads every job. */
bool sg_peek_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                      const struct sg_jobs *jobs, int64_t *end);
/* See rollout/fleet/comment_line.h; "" clears. "Taken" means that the site uses the Comment, which
 * stays. */
enum sg_answer sg_set_comment(struct slurmguard *guard, const struct sg_address *address,
                              const char *news, struct sg_error *error);

/* Makes or renews the fence and its slot. For maintenance it also keeps the node powered on. */
enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_fence_order *order, struct sg_fence_report *report,
                              struct sg_error *error);
/* "Denied" if power saving could cut maintenance short, "invalid" if Slurm lacks a partition. */
enum sg_answer sg_check_maintenance(struct slurmguard *guard, const struct sg_address *address,
                                    const char *partitions, struct sg_error *error);
/* Makes or moves the node's gap. */
enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_gap_plan *gap, struct sg_error *error);
/* Undoes what sg_raise_fence() did, and counts the reservations that it has removed. */
bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             uint64_t *count, struct sg_error *error);
/* Removes each marker whose time is up, and counts as sg_count_reservations(). It gives up soon. */
bool sg_tidy_reservations(struct slurmguard *guard, const struct sg_address *address,
                          uint64_t *count);

/* Those of the whole cluster whose time is not up, in one request. It gives up soon. */
bool sg_peek_markers(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_marker_list *list);
/* Of another node. */
bool sg_peek_presence(struct slurmguard *guard, const struct sg_address *address, const char *node,
                      enum sg_presence *presence);
/*
 * One request. Without `nodes` the marker covers this node. Making one is "taken" if its kind and
 * key exist, even if its time is up. Changing one that is gone is "denied"; removing it is "done".
 */
enum sg_answer sg_write_marker(struct slurmguard *guard, const struct sg_address *address,
                               enum sg_marker_verb verb, const struct sg_marker *marker,
                               struct sg_error *error);
/* On any host; it finds Slurm as sinfo would. After a release, `result` has the nodes that were
 * held. */
enum sg_answer sg_change_hold(struct slurmguard *guard, bool holds,
                              const struct sg_hold_order *order, struct sg_marker *result,
                              struct sg_error *error);

/* False if the helper is gone, or cannot load its libraries. */
bool sg_helper_starts(struct slurmguard *guard, const struct sg_address *address);
