/* Turns requests into a plan for one fence. Preflight runs here, while the node is open. */
#pragma once

#include "runner/queue.h"
#include "runner/run.h"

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

/* owed.c: what follows maintenance behind its fence. The node does not open while anything is owed.
 */

/*
 * Marks as owed what the actions that have ended have made necessary, and moves the next request
 * into the plan. False if there is none, or its turn has not come. If it is blocked, this fills
 * `wait`.
 */
bool sg_plan_what_follows(struct sg_run *run, struct sg_wait *wait);
