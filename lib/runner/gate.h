/* The check that the node is closed and has no work. */
#pragma once

#include "runner/actions.h"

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
