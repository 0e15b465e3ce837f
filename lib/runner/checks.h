/* What must hold before the node is disturbed. Each returns true, or fills `wait`. */
#pragma once

#include "runner/run.h"

/* The settings have no mistake and, for the runner, the hold and the window allow it. */
bool sg_is_allowed(struct sg_run *run, struct sg_wait *wait);
bool sg_is_not_held(struct sg_run *run, struct sg_wait *wait);

/* No work and no upgrade is running. Steps count only if `needs_idle_node` is set. */
bool sg_is_quiet(struct sg_run *run, bool needs_idle_node, struct sg_wait *wait);

/* These two check how the controller sees the node. */
bool sg_has_no_allocation(const struct sg_node *node, struct sg_wait *wait);
bool sg_start_would_undo_nothing(const struct sg_node *node, struct sg_wait *wait);

/*
 * Returns `passed`. With --force it reports the risk that `wait` names, clears `wait` and returns
 * true.
 */
bool sg_unless_forced(struct sg_run *run, bool passed, struct sg_wait *wait);
