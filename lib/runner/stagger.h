/*
 * The random wait that keeps a fleet from reserving all at once.
 *
 * A backfill cycle is cut short by one change of a reservation as much as by a hundred. So with
 * stagger = auto a large cluster is not spread evenly. It goes in short rounds, which begin at the
 * same time on every node's clock and leave the scheduler alone in between.
 */
#pragma once

#include "runner/run.h"

#define SG_ROUND_NODES 200
#define SG_ROUND_LENGTH (5 * SG_SEC)
#define SG_ROUND_EVERY (2 * SG_MINUTE)

/* Begins the delay, unless it has begun. If it is not over, ask again at `delay->until`. */
bool sg_delay_is_over(struct sg_run *run, struct sg_delay *delay);

/* From the wall-clock time `now` to a random moment in a random round, before the window closes. */
sg_usec sg_time_to_round(uint64_t cluster_size, const struct sg_window *window, sg_usec now);
