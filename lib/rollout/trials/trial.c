#include "rollout/trials/trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "state/kinds.h"

/* Requests in a second, from a whole cluster that has just begun to wait. */
#define HIGHEST_RATE 10

/* A failure closes the node, so its failures within these seconds have one cause. */
#define SAME_FAILURE_SECONDS 60

const char *sg_trial_key(struct slurmguard *guard, const char *name, const struct sg_names *words)
{
    return sg_text(guard, "%s.%s", name, sg_hash_words(guard, words));
}

const char *sg_version_key(struct slurmguard *guard, const char *marker_key)
{
    const char *hash = strrchr(marker_key, '.'), *dash = hash ? strchr(hash, '-') : NULL;

    return dash ? sg_text(guard, "%.*s", (int)(dash - marker_key), marker_key) : marker_key;
}

const char *sg_name_in_key(struct slurmguard *guard, const char *key)
{
    const char *dot = strrchr(key, '.');

    return dot ? sg_text(guard, "%.*s", (int)(dot - key), key) : key;
}

const char *sg_next_trial_key(struct slurmguard *guard, const struct sg_marker *earlier)
{
    return sg_text(guard, "%s-%" PRId64, sg_version_key(guard, earlier->key), earlier->since);
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

const char *sg_key_of_1_2(struct slurmguard *guard, const struct sg_names *globs,
                          const struct sg_versions *versions)
{
    struct sg_names packages = {0};

    SG_EACH (version, versions) {
        for (size_t i = 1; i < version->words.count; i++) {
            const char *word = version->words.at[i];

            if (sg_is_guarded_package(guard, globs,
                                      sg_text(guard, "%.*s", (int)strcspn(word, "="), word)))
                sg_names_add(guard, &packages, word);
        }
    }
    /* By name, so the '=' must not count. */
    packages = sg_for_marker(guard, &packages);
    if (packages.count)
        qsort((void *)packages.at, packages.count, sizeof(*packages.at), by_text);
    packages = sg_updates_in(guard, &(struct sg_marker){.updates = packages});

    const char *all = sg_join(guard, &packages, " ");

    return sg_trial_key(guard, SG_PACKAGES_NAME, &(struct sg_names){.count = 1, .at = &all});
}

/* Whether that trial was begun by a node that knew of the failure. */
static bool is_new_trial_after(const struct sg_marker *trial, const struct sg_marker *failure)
{
    const char *hash = strrchr(trial->key, '.'), *dash = hash ? strchr(hash, '-') : NULL;

    return failure->state == SG_MARKED_FAILED && dash && strcmp(trial->key, failure->key) > 0 &&
           strtoll(dash + 1, NULL, 10) >= failure->since;
}

bool sg_outranks(const struct sg_marker *one, const struct sg_marker *other)
{
    /* A marker only moves on in this order. From "failed" on, it outranks other trials too. */
    static const int ranks[] = {
        [SG_MARKED_BEGUN] = 0,   [SG_MARKED_SOAKING] = 1, [SG_MARKED_WITHDRAWN] = 2,
        [SG_MARKED_PASSED] = 3,  [SG_MARKED_FAILED] = 4,  [SG_MARKED_UNKNOWN] = 5,
        [SG_MARKED_ACCEPTED] = 6};
    int rank = ranks[one->state], other_rank = ranks[other->state];

    if (is_new_trial_after(one, other) || is_new_trial_after(other, one))
        return is_new_trial_after(one, other);
    if (rank != other_rank &&
        (rank >= ranks[SG_MARKED_FAILED] || other_rank >= ranks[SG_MARKED_FAILED]))
        return rank > other_rank;
    if (!sg_equal(one->key, other->key))
        return strcmp(one->key, other->key) > 0;
    if (sg_equal(one->nodes, other->nodes))
        return rank > other_rank;
    /* Two nodes have one key only if the controller had lost the first marker. */
    if (one->state == SG_MARKED_WITHDRAWN)
        return false;
    return other->state == SG_MARKED_WITHDRAWN || rank > other_rank ||
           (rank == other_rank && one->since < other->since);
}

const struct sg_marker *sg_find_trial(const struct sg_markers *markers, const char *key)
{
    const struct sg_marker *found = NULL;

    SG_EACH (marker, markers)
        if (marker->kind == SG_TRIAL_MARKER && sg_starts_with(marker->key, key) &&
            (!found || sg_outranks(marker, found)))
            found = marker;
    return found;
}

bool sg_keeps_kernel(const struct sg_marker *trial)
{
    return sg_starts_with(trial->key, SG_REBOOT_NAME ".") && trial->updates.count &&
           sg_is_reboot_cause(trial->updates.at[0]);
}

/* What all versions of one source package, all kernels or all commands of one task share. */
static const char *family_of(struct slurmguard *guard, const struct sg_marker *trial)
{
    const char *name = sg_name_in_key(guard, trial->key);
    const char *source =
        sg_kind_of(name) == SG_PACKAGES && trial->updates.count ? trial->updates.at[0] : "";

    return sg_text(guard, "%s %.*s", name, (int)strcspn(source, " "), source);
}

bool sg_is_superseded(struct slurmguard *guard, const struct sg_markers *markers,
                      const struct sg_marker *trial)
{
    SG_EACH (other, markers)
        if (other->kind == SG_TRIAL_MARKER &&
            (other->state == SG_MARKED_PASSED || other->state == SG_MARKED_ACCEPTED) &&
            other->since > trial->since && (!sg_keeps_kernel(other) || sg_keeps_kernel(trial)) &&
            sg_equal(family_of(guard, other), family_of(guard, trial)))
            return true;
    return false;
}

struct sg_names sg_updates_of(struct slurmguard *guard, const struct sg_marker *trial)
{
    const char *name = sg_name_in_key(guard, trial->key);
    struct sg_names words = sg_updates_in(guard, trial);

    /* Release 1.2 has stored only the key. */
    if (words.count == 0)
        sg_names_add(guard, &words,
                     sg_kind_of(name) == SG_TASK ? sg_task_label(guard, name)
                                                 : sg_version_key(guard, trial->key));
    return words;
}

bool sg_is_of_any(struct slurmguard *guard, const struct sg_marker *trial,
                  const struct sg_names *updates)
{
    struct sg_names own = sg_updates_of(guard, trial);

    SG_EACH (update, &own)
        if (sg_names_has(updates, *update))
            return true;
    return false;
}

static bool have_failed_together(const struct sg_marker *one, const struct sg_marker *other)
{
    return one->state == SG_MARKED_FAILED && other->kind == SG_TRIAL_MARKER &&
           other->state == SG_MARKED_FAILED && !sg_equal(one->key, other->key) &&
           sg_equal(one->nodes, other->nodes) &&
           llabs(one->since - other->since) <= SAME_FAILURE_SECONDS;
}

bool sg_is_failure_excused(struct slurmguard *guard, const struct sg_markers *markers,
                           const struct sg_marker *trial, const struct sg_names *rejected)
{
    if (rejected->count == 0 || sg_is_of_any(guard, trial, rejected))
        return false;
    SG_EACH (other, markers)
        if (have_failed_together(trial, other) && sg_is_of_any(guard, other, rejected))
            return true;
    return false;
}

static const char *word_for(struct slurmguard *guard, const struct sg_marker *trial)
{
    struct sg_names words = sg_updates_of(guard, trial);

    return words.count ? words.at[0] : "";
}

const char *sg_name_verdicts(struct slurmguard *guard, const struct sg_markers *markers,
                             const struct sg_marker *trial)
{
    const char *word = word_for(guard, trial), *company = "";

    if (sg_keeps_kernel(trial))
        return sg_text(guard, "to accept it, run: slurmguard accept %s", word);
    SG_EACH (other, markers)
        if (have_failed_together(trial, other))
            company = "the cause may be another version that has failed with it, so see "
                      "slurmguard fleet; ";
    return sg_text(
        guard, "%sto accept it, run: slurmguard accept %s; to reject it, run: slurmguard reject %s",
        company, word, word);
}

const char *sg_subject_of_trial(struct slurmguard *guard, const struct sg_marker *trial)
{
    return sg_trial_subject(guard, sg_name_in_key(guard, trial->key), word_for(guard, trial));
}

const char *sg_describe_failure(struct slurmguard *guard, const struct sg_markers *markers,
                                const struct sg_marker *trial)
{
    return sg_text(guard, "%s has failed its trial on %s; %s", sg_subject_of_trial(guard, trial),
                   trial->nodes, sg_name_verdicts(guard, markers, trial));
}

const char *sg_trial_subject(struct slurmguard *guard, const char *name, const char *what)
{
    if (sg_kind_of(name) == SG_TASK)
        return sg_subject(guard, SG_TASK, name);

    const char *reboot = sg_is_reboot_cause(what) ? "reboot for" : "reboot into";

    return sg_text(guard, "the %s %.200s%s", sg_kind_of(name) == SG_REBOOT ? reboot : "upgrade to",
                   what, strlen(what) > 200 ? "..." : "");
}

enum sg_trial_verdict sg_judge_trial(const struct sg_marker *marker, struct sg_trial_rules rules,
                                     enum sg_presence presence, int64_t now)
{
    switch (marker ? marker->state : SG_MARKED_WITHDRAWN) {
    case SG_MARKED_WITHDRAWN:
        return SG_NEEDS_TRIAL;
    case SG_MARKED_BEGUN:
        return now > marker->since + rules.patience ? SG_NODE_IS_LOST : SG_UNDER_TRIAL;
    case SG_MARKED_SOAKING:
        if (now < marker->since + rules.soak)
            return SG_UNDER_TRIAL;
        /* The site has taken the node away. If it is down or silent, the version may be why. */
        if (presence == SG_IS_GONE)
            return SG_NEEDS_TRIAL;
        return presence == SG_IS_DOWN || now > marker->due + rules.patience ? SG_NODE_IS_LOST
                                                                            : SG_UNDER_TRIAL;
    case SG_MARKED_PASSED:
        return now >= marker->since + rules.soak ? SG_HAS_PASSED : SG_UNDER_TRIAL;
    case SG_MARKED_ACCEPTED:
        return SG_HAS_PASSED;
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
