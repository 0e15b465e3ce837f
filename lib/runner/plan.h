/* Turns requests into a plan for one fence. Preflight runs here, while the node is open. */
#pragma once

#include "runner/queue.h"

/*
 * Adds to the plan what may begin and passes preflight: one maintenance, or else the units. Each
 * entry that is refused gets its `wait`. If all are, this returns false and sums them up.
 */
bool sg_make_plan(struct sg_run *run, const struct sg_choice *choice, struct sg_wait *wait);

/* The same without its last step, so it changes nothing but the entries. */
bool sg_draft_plan(struct sg_run *run, const struct sg_choice *choice, struct sg_draft *draft,
                   struct sg_wait *wait);

/* Starts a draft for the slurmd in `unit`, or for none (""), and reaches it and the controller. */
bool sg_start_draft(struct sg_run *run, const char *unit, struct sg_draft *draft,
                    struct sg_wait *wait);

/* Has the runner wait for `why`, and for at least `pause`, before it plans that kind again. */
void sg_put_off(struct sg_run *run, enum sg_action_kind kind, const struct sg_wait *why,
                sg_usec pause);
