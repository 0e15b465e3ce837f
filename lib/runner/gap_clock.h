/*
 * The clock that a request's gap goes by. It stands still while a hold or a fault, such as a
 * refused upgrade or a failed trial, keeps the request from being met however idle the node is.
 */
#pragma once

#include "runner/run.h"

/* Stops and starts them as the queue stands, and stores that. A fault of the node stops all. */
void sg_update_gap_clocks(struct sg_run *run, bool node_has_fault);

/* When it would have started, by the wall clock, had it never stood still since. */
int64_t sg_gap_clock_start(struct slurmguard *guard, const struct sg_request *request);

static inline bool sg_has_run_for(int64_t clock_start, sg_usec duration)
{
    int64_t age = sg_wall_seconds() - clock_start;

    return (sg_usec)(age > 0 ? age : 0) >= duration / SG_SEC;
}
