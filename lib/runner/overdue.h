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
