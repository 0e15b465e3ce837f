/* Which requests call for a gap, and what they need of it. */
#pragma once

#include "rollout/gaps/rule.h"
#include "runner/run.h"
#include "runner/slots.h"

struct sg_gap_requests {
    struct sg_queue ready;         /* copies of those that a gap would let begin */
    const struct sg_wait *unready; /* the download or fault that keeps another from them, or NULL */
    bool has_restart;              /* which can go ahead while maintenance gets no slot */
    bool is_ordered;
    struct sg_gap_need need;
};

/* It also sets the `deadline` of each entry in the queue. */
struct sg_gap_requests sg_find_gap_requests(struct sg_run *run, sg_usec resume_timeout);
