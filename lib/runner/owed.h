/* What follows maintenance behind its fence. The node does not open while anything is owed. */
#pragma once

#include "runner/run.h"

/*
 * Marks as owed what the actions that have ended have made necessary, and moves the next request
 * into the plan. False if there is none, or its turn has not come. If it is blocked, this fills
 * `wait`.
 */
bool sg_plan_what_follows(struct sg_run *run, struct sg_wait *wait);
