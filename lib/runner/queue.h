/* What follows maintenance behind its fence. The node does not open while anything is owed. */
#pragma once

#include "runner/run.h"

/*
 * Appends what the actions that have ended have made necessary, and moves the head of the queue
 * into the plan. False if there is none, or its turn has not come. If it is blocked, this fills
 * `wait`.
 */
bool sg_advance_queue(struct sg_run *run, struct sg_wait *wait);
