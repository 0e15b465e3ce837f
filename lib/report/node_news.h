/* What a node has to tell the cluster. Every user can read it, so it names no job and no person. */
#pragma once

#include "report/staleness.h"
#include "runner/needs.h"
#include "slurm/comment_line.h"

struct sg_node_news {
    struct sg_comment comment; /* unknown: it has nothing to tell */
    bool is_passing;           /* the wait is over in moments, so any earlier reason may stand */
};

/* Of a node that has something pending. */
struct sg_node_news sg_news_of_pending(struct slurmguard *guard,
                                       const struct slurmguard_status *status);

/* Of any other. */
struct sg_node_news sg_news_at_rest(struct slurmguard *guard,
                                    const struct slurmguard_status *status,
                                    const struct sg_stale_report *stale,
                                    const struct sg_needs *needs);
