/* The reservation that closes the node to new jobs. These act on the node in `run->progress`. */
#pragma once

#include "runner/run.h"

/*
 * Makes the fence, if the plan has one, and looks again: at the controller, which fills `node`, and
 * then at the node itself.
 */
bool sg_close_node(struct sg_run *run, bool needs_idle_node, struct sg_node *node,
                   struct sg_wait *wait);

/* For an action that is about to disturb the node: closes it anew, unless that was just done. */
bool sg_is_still_closed(struct sg_run *run, bool needs_idle_node, struct sg_wait *wait);

/* Renews the fence when that is due, and sets `wait` to end in time for the next renewal. */
void sg_keep_fence(struct sg_run *run, struct sg_wait *wait);

/* Removes the fence, and the gap if it is unwanted. */
bool sg_lift_reservations(struct sg_run *run, struct sg_error *error);

/*
 * The controller stores slurmd's start time in whole seconds, so two starts must not fall into the
 * same second.
 */
void sg_await_next_second(int64_t slurmd_started);
