/* What must hold before the node is disturbed. Each returns true, or fills `wait`. */
#pragma once

#include "runner/run.h"

/* The settings have no mistake and, for the runner, the hold and the window allow it. */
bool sg_is_allowed(struct sg_run *run, struct sg_wait *wait);
bool sg_is_not_held(struct sg_run *run, struct sg_wait *wait);

/* No work and no upgrade. Unless it `needs_idle_node`, running steps are no work. */
bool sg_is_quiet(struct sg_run *run, bool needs_idle_node, struct sg_wait *wait);

/* These judge the controller's view. */
bool sg_has_no_allocation(const struct sg_node *node, struct sg_wait *wait);
bool sg_start_would_undo_nothing(const struct sg_node *node, struct sg_wait *wait);

/* Returns `passed`, unless the order is forced: then it says what `wait` puts at risk, and clears
 * it. */
bool sg_unless_forced(struct sg_run *run, bool passed, struct sg_wait *wait);
