#include "rollout/trials/trial.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

/* Requests in a second, from a whole cluster that has just begun to wait. */
#define HIGHEST_RATE 10

/* FNV-1a. The NUL of each word counts, so that "a b" is not "ab". */
const char *sg_trial_key(struct slurmguard *guard, const char *name, const struct sg_names *words)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    SG_EACH (word, words)
        for (size_t i = 0, length = strlen(*word); i <= length; i++)
            hash = (hash ^ (unsigned char)(*word)[i]) * UINT64_C(0x100000001b3);
    return sg_text(guard, "%s.%010" PRIx64, name, (hash ^ hash << 40) >> 24);
}

const char *sg_update_key(struct slurmguard *guard, const char *marker_key)
{
    const char *hash = strrchr(marker_key, '.'), *dash = hash ? strchr(hash, '-') : NULL;

    return dash ? sg_text(guard, "%.*s", (int)(dash - marker_key), marker_key) : marker_key;
}

const char *sg_name_in_key(struct slurmguard *guard, const char *key)
{
    const char *dot = strrchr(key, '.');

    return dot ? sg_text(guard, "%.*s", (int)(dot - key), key) : key;
}

const char *sg_next_trial_key(struct slurmguard *guard, const char *key,
                              const struct sg_marker *abandoned)
{
    return abandoned ? sg_text(guard, "%s-%" PRId64, key, abandoned->since) : key;
}

const struct sg_marker *sg_find_trial(const struct sg_markers *markers, const char *key)
{
    const struct sg_marker *found = NULL;

    SG_EACH (marker, markers) {
        if (marker->kind != SG_TRIAL_MARKER || !sg_starts_with(marker->key, key))
            continue;
        if (marker->state == SG_MARKED_ACCEPTED)
            return marker;
        /* The key of a later trial sorts after that of an earlier one. */
        if (!found || strcmp(marker->key, found->key) > 0)
            found = marker;
    }
    return found;
}

bool sg_trial_is_due(const struct sg_marker *marker, const struct sg_trial_rules *rules,
                     int64_t now)
{
    return marker && marker->state == SG_MARKED_SOAKING && now >= marker->since + rules->soak;
}

static enum sg_trial_verdict judge_due(const struct sg_marker *marker,
                                       const struct sg_trial_rules *rules,
                                       enum sg_presence presence, int64_t now)
{
    int64_t due = marker->since + rules->soak, end = marker->due;

    /* The update may be the cause. */
    if (presence == SG_IS_DOWN)
        return SG_NODE_IS_LOST;
    /* Its node will not report. Only another trial can make up for soak_check. */
    if (presence == SG_IS_GONE || now > (end > due ? end : due) + rules->patience)
        return rules->has_check ? SG_NEEDS_TRIAL : SG_HAS_PASSED;
    /* This node was told to wait less than that one. */
    return !rules->has_check && due < end ? SG_HAS_PASSED : SG_UNDER_TRIAL;
}

enum sg_trial_verdict sg_judge_trial(const struct sg_marker *marker,
                                     const struct sg_trial_rules *rules, enum sg_presence presence,
                                     int64_t now)
{
    if (!marker)
        return SG_NEEDS_TRIAL;
    if (sg_trial_is_due(marker, rules, now))
        return judge_due(marker, rules, presence, now);
    switch (marker->state) {
    case SG_MARKED_ACCEPTED:
        return SG_HAS_PASSED;
    case SG_MARKED_PASSED:
        return now >= marker->since + rules->soak ? SG_HAS_PASSED : SG_UNDER_TRIAL;
    case SG_MARKED_BEGUN:
        return now > marker->since + rules->patience ? SG_NODE_IS_LOST : SG_UNDER_TRIAL;
    case SG_MARKED_FAILED:
        return SG_HAS_FAILED;
    default:
        return SG_UNDER_TRIAL;
    }
}

uint64_t sg_trial_pause(uint64_t cluster_size, uint64_t unchanged)
{
    uint64_t shortest = sg_max(cluster_size / HIGHEST_RATE, 2);

    return sg_min(sg_max(unchanged / 16, shortest), sg_max(6 * shortest, 60));
}
