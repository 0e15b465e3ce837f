/* Requests that are older than overdue_after. Features do something about them in `while_waiting`.
 */
#pragma once

#include "runner/run.h"

/* Whether overdue_action is reload, and applies to the queue as it stands. */
bool sg_calls_for_reload(const struct sg_run *run);

/* Forgets what was tried, once that no longer applies. */
void sg_review_overdue(struct sg_run *run);

/* The first try waits at random, as an idle node does. */
bool sg_is_time_to_try(struct sg_run *run);

/* Nodes that were upgraded together go overdue together, and should not stay in step. */
void sg_try_later(struct sg_overdue *overdue, sg_usec first, sg_usec most);

/* What was done about it, or why nothing was, for `status`; "" if there is nothing to say. */
const char *sg_describe_overdue(struct sg_run *run);

/* Tells of each one once. */
void sg_warn_of_overdue(struct sg_run *run, struct sg_wait *wait);

/* stagger.c: the random wait that keeps a fleet from reserving all at once.  A backfill cycle is
 * cut short by one change of a reservation as much as by a hundred. So with stagger = auto a large
 * cluster is not spread evenly. It goes in short rounds, which begin at the same time on every
 * node's clock and leave the scheduler alone in between. */

#define SG_ROUND_NODES 200
#define SG_ROUND_LENGTH (5 * SG_SEC)
#define SG_ROUND_EVERY (2 * SG_MINUTE)

/* Begins the delay, unless it has begun. If it is not over, ask again at `delay->until`. */
bool sg_delay_is_over(struct sg_run *run, struct sg_delay *delay);

/* From the wall-clock time `now` to a random moment in a random round, before the window closes. */
sg_usec sg_time_to_round(uint64_t cluster_size, const struct sg_window *window, sg_usec now);
