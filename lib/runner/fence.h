/* The reservation that closes the node to new jobs. These act on the node in `run->progress`. */
#pragma once

#include "runner/actions.h"

/* How many nodes `limit` comes to; at least 1, unless it is no limit. */
bool sg_resolve_limit(struct sg_run *run, const struct sg_address *address, struct sg_limit limit,
                      uint64_t *nodes, struct sg_error *error);

/* Preflight for maintenance: the node can be kept powered on, and its slots can be told. */
bool sg_fence_would_hold(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait);

/* These work out the fence that a draft needs, on an open node and on a closed one. */
bool sg_plan_fence(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait);
void sg_extend_fence(struct sg_run *run, const struct sg_draft *draft);

/* Makes or renews the fence. After a refusal of the first try, none is left to remove. */
bool sg_make_fence(struct sg_run *run, bool over_jobs, bool is_first_try, struct sg_wait *wait);

/*
 * Whether the fence, as it was last made or renewed, would outlive a crash of the controller and
 * keeps the node powered on. SG_UNSAVED_FENCE passes in seconds, if the node stays closed.
 */
bool sg_fence_is_saved(const struct sg_run *run, struct sg_wait *wait);

/* Renews the fence when that is due, and sets `wait` to end in time for the next renewal. */
void sg_keep_fence(struct sg_run *run, struct sg_wait *wait);

/* Marks the actions beside which a job has started all the same, so that none ends as a success. */
void sg_note_job_that_got_in(struct sg_run *run, const struct sg_node *node);

/* gate.c: the check that the node is closed and has no work. */

/*
 * Makes the fence, if the plan has one, and looks again: at the controller, which fills `node`, and
 * then at the node itself.
 */
bool sg_close_node(struct sg_run *run, bool needs_idle_node, struct sg_node *node,
                   struct sg_wait *wait);

/* The gate, just before an effect: closes the node anew, unless that was just done. */
enum sg_readiness sg_pass_gate(struct sg_run *run, const struct sg_action *action,
                               struct sg_wait *wait);

/*
 * The controller stores slurmd's start time in whole seconds, so two starts must not fall into the
 * same second.
 */
void sg_await_next_second(int64_t slurmd_started);
