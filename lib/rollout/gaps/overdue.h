/* What the runner does, while it waits, about a request that is older than overdue_after. */
#pragma once

#include "runner/run.h"

/* `wait` is what holds up the `wanted` units. True if it has planned a reload. */
bool sg_handle_overdue(struct sg_run *run, const struct sg_names *wanted, struct sg_wait *wait);
/* What was done about it, or why nothing was, for `status`; "" if there is nothing to say. */
const char *sg_describe_overdue(const struct sg_run *run);

static inline void sg_give_up_gap(struct sg_run *run)
{
    if (run->progress.gap)
        run->progress.gap = SG_GAP_UNWANTED;
}
