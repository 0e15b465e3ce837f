/* What a node has to tell the cluster. Every user can read it, so it names no job and no person. */
#pragma once

#include "controller/comment_line.h"
#include "report/staleness.h"

struct sg_node_news {
    enum sg_node_state state; /* unknown: it has nothing to tell */
    const char *detail;
    bool is_passing; /* the wait is over in moments, so any earlier reason may stand */
};

struct sg_node_news sg_node_news(struct slurmguard *guard, const struct slurmguard_status *status,
                                 const struct sg_stale_report *stale);
