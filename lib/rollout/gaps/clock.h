/*
 * The clock that a request's gap goes by. It stands still while a hold or a fault, such as a
 * refused upgrade or a failed trial, keeps the request from being met however idle the node is.
 */
#pragma once

#include "runner/run.h"

struct sg_gap_clock {
    const char *name;   /* of the request */
    int64_t started_at; /* by the wall clock, moved on by each time that it has stood still */
    int64_t stopped_at; /* 0 while it runs */
};

/* Only those that have ever stood still. */
struct sg_gap_clocks SG_LIST_OF(struct sg_gap_clock);

/* Stops and starts them as the queue stands, and stores them. A fault of the node stops all. */
struct sg_gap_clocks sg_update_gap_clocks(struct sg_run *run, bool node_has_fault);

/* When it would have started, had it never stood still since. */
int64_t sg_gap_clock_start(const struct sg_gap_clocks *clocks, const struct sg_request *request);
