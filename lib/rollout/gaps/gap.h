/* overdue_action = reserve: a gap in the schedule, when the running jobs or the deadline end. */
#pragma once

#include "runner/run.h"

/* Makes, moves or gives up the gap, and leaves the result in `run->overdue`. */
void sg_plan_gap(struct sg_run *run, const struct sg_names *wanted, const struct sg_wait *wait);

/*
 * On a closed node: the scheduler must not plan around more than the fence. With a deadline the gap
 * outlasts the opening, until it is known that no request is left.
 */
void sg_shorten_gap(struct sg_run *run);

/* Nodes that were upgraded together go overdue together, and should not stay in step. */
static inline void sg_try_later(struct sg_overdue *overdue, sg_usec first, sg_usec most)
{
    sg_usec pause = sg_back_off(first, most, overdue->tries++);

    overdue->next_at = sg_now() + pause - sg_random(pause / 2);
}
