/*
 * The line that a node keeps in its Comment in Slurm. Nodes of different releases share a cluster,
 * so its form must not change:
 *
 *     slurmguard: STATE[: DETAIL] (2026-03-01T14:00:00Z)
 *
 * The time is when the line was written, by the node's clock. "current" has no DETAIL, and that of
 * "waiting" may have these forms:
 *
 *     waiting: PENDING, since 2026-02-26T09:00:00Z: DETAIL
 *     waiting: nothing is pending, but DETAIL             the node is current
 */
#pragma once

#include "base/names.h"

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
    const char *detail;  /* one harmless line, or "" */
    const char *pending; /* such as "upgrade and reboot"; only with `since` */
    int64_t since;       /* of the oldest request, or 0 */
    int64_t written;
};

/* What a node has to tell, as "STATE[: DETAIL]", and the whole Comment for that. */
const char *sg_comment_news(struct slurmguard *guard, const struct sg_comment *comment);
const char *sg_comment_format(struct slurmguard *guard, const char *news, int64_t now);

/* False unless all of `text` has that form. Any other text is the site's. */
bool sg_comment_parse(struct slurmguard *guard, const char *text, struct sg_comment *comment);

/* Whether writing one in place of the other would tell nothing new. */
bool sg_comments_agree(const struct sg_comment *a, const struct sg_comment *b);

/* It was written before `moment`, or its time cannot be true. */
bool sg_comment_is_older(const struct sg_comment *comment, int64_t moment, int64_t now);
