/*
 * The line that a node keeps in its Comment in Slurm. Nodes of different releases share a cluster,
 * so its form must not change:
 *
 *     slurmguard: STATE[: DETAIL] (2026-03-01T14:00:00Z)
 *
 * The time is when the line was written, by the node's clock.
 */
#pragma once

#include "base/context.h"

/* In the order in which `fleet` shows them. A node itself tells only failed, waiting or current. */
enum sg_node_state {
    SG_NODE_FAILED,
    SG_NODE_CLOSED,
    SG_NODE_WAITING,
    SG_NODE_UNKNOWN,
    SG_NODE_CURRENT,
    SG_NODE_STATE_COUNT,
};

extern const char *const sg_node_states[SG_NODE_STATE_COUNT];

struct sg_comment {
    enum sg_node_state state;
    const char *detail; /* one harmless line, or "" */
    int64_t written;
};

/* Other people's text as one harmless line that is short enough for a Comment. */
const char *sg_short_line(struct slurmguard *guard, const char *text);

/* What a node has to tell, as "STATE[: DETAIL]", and the whole Comment for that. */
const char *sg_comment_news(struct slurmguard *guard, enum sg_node_state state, const char *detail);
const char *sg_comment_format(struct slurmguard *guard, const char *news, int64_t now);

/* False unless all of `text` has that form. Any other text is the site's. */
bool sg_comment_parse(struct slurmguard *guard, const char *text, struct sg_comment *comment);

/* It tells of an earlier slurmd, perhaps of an earlier boot, or its time cannot be true. */
bool sg_comment_is_old(const struct sg_comment *comment, int64_t slurmd_started, int64_t now);
