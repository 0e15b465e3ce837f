/* What the marker of a trial says, and what other nodes make of it. All of this is pure. */
#pragma once

#include "slurm/marker.h"

/* Seconds for which a marker stays. Nodes that it stops renew it, and those that it has let go on
 * remember that. */
#define SG_PASSED_LIFE ((int64_t)7 * 24 * 3600)
#define SG_TRIAL_LIFE ((int64_t)30 * 24 * 3600)

/* "NAME.HASH", for the request of that name and the words that make up its update. */
const char *sg_trial_key(struct slurmguard *guard, const char *name, const struct sg_names *words);
/* That key, from the key of any marker of the update. */
const char *sg_update_key(struct slurmguard *guard, const char *marker_key);
/* The NAME in it. */
const char *sg_name_in_key(struct slurmguard *guard, const char *key);
/* The key for a marker that takes the place of `abandoned`, which may be NULL. All nodes get the
 * same, so only one can make it. */
const char *sg_next_trial_key(struct slurmguard *guard, const char *key,
                              const struct sg_marker *abandoned);
/* The marker that accepts the update with that key, or else its latest; or NULL. */
const struct sg_marker *sg_find_trial(const struct sg_markers *markers, const char *key);

struct sg_trial_rules {
    int64_t soak, patience; /* seconds; the latter is how late a node's word may be */
    bool has_check;
};

enum sg_trial_verdict {
    SG_TRIAL_UNKNOWN,
    SG_NEEDS_TRIAL,
    SG_UNDER_TRIAL,
    SG_NODE_IS_LOST,
    SG_HAS_FAILED,
    SG_HAS_PASSED,
};

/* Only then does the verdict depend on the node's presence. */
bool sg_trial_is_due(const struct sg_marker *marker, const struct sg_trial_rules *rules,
                     int64_t now);
enum sg_trial_verdict sg_judge_trial(const struct sg_marker *marker,
                                     const struct sg_trial_rules *rules, enum sg_presence presence,
                                     int64_t now);

/* Seconds until a waiting node asks again, when it has had the same answer for `unchanged`. */
uint64_t sg_trial_pause(uint64_t cluster_size, uint64_t unchanged);
