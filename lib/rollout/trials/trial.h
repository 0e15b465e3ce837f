/* What the markers of trials say, and what a node makes of them. Each version has its own. */
#pragma once

#include "runner/updates.h"
#include "runner/versions.h"
#include "slurm/reservations.h"

/* Seconds for which a marker stays: one that lets nodes go on, and one that stops them. */
#define SG_PASSED_LIFE ((int64_t)7 * 24 * 3600)
#define SG_TRIAL_LIFE ((int64_t)30 * 24 * 3600)

/* The node of a trial looks so often. A claim waits longer, in case the controller has lost one. */
#define SG_LOOK_SECONDS 8
#define SG_CLAIM_SECONDS 12

/* The state of a trial that its node has given up. */
#define SG_MARKED_WITHDRAWN SG_UNMARKED

/* A marker's key is "REQUEST.HASH", with "-TIME" behind it if it takes the place of another. */
const char *sg_trial_key(struct slurmguard *guard, const char *name, const struct sg_names *words);
const char *sg_version_key(struct slurmguard *guard, const char *marker_key);
const char *sg_name_in_key(struct slurmguard *guard, const char *key);
/* All nodes get the same, so only one can make that marker. */
const char *sg_next_trial_key(struct slurmguard *guard, const struct sg_marker *earlier);
/* Release 1.2 has one trial for all packages of an upgrade that the globs match. */
const char *sg_key_of_1_2(struct slurmguard *guard, const struct sg_names *globs,
                          const struct sg_versions *versions);

/* Of two markers of one version, whether `one` counts and not `other`. */
bool sg_outranks(const struct sg_marker *one, const struct sg_marker *other);
/* The one that counts for the version with that key, or NULL. */
const struct sg_marker *sg_find_trial(const struct sg_markers *markers, const char *key);
/* Whether it is of a reboot for an order or a need, and not of a kernel. */
bool sg_keeps_kernel(const struct sg_marker *trial);
/* Whether another version of that package, kernel or task has passed since. */
bool sg_is_superseded(struct slurmguard *guard, const struct sg_markers *markers,
                      const struct sg_marker *trial);

/* What a trial is of, in the words that `accept` takes; at least one. */
struct sg_names sg_updates_of(struct slurmguard *guard, const struct sg_marker *trial);
/* Whether one of those is among `updates`. */
bool sg_is_of_any(struct slurmguard *guard, const struct sg_marker *trial,
                  const struct sg_names *updates);
/* Whether it has failed together with another version, which is rejected. It gets a new trial. */
bool sg_is_failure_excused(struct slurmguard *guard, const struct sg_markers *markers,
                           const struct sg_marker *trial, const struct sg_names *rejected);
/* The commands that settle a trial which has not passed. */
const char *sg_name_verdicts(struct slurmguard *guard, const struct sg_markers *markers,
                             const struct sg_marker *trial);
const char *sg_describe_failure(struct slurmguard *guard, const struct sg_markers *markers,
                                const struct sg_marker *trial);
/* For messages: "the upgrade to munge=0.5.16-1". */
const char *sg_trial_subject(struct slurmguard *guard, const char *name, const char *what);
const char *sg_subject_of_trial(struct slurmguard *guard, const struct sg_marker *trial);

enum sg_trial_verdict {
    SG_NEEDS_TRIAL,
    SG_UNDER_TRIAL,
    SG_NODE_IS_LOST,
    SG_HAS_FAILED,
    SG_HAS_PASSED,
};

struct sg_trial_rules {
    int64_t soak, patience; /* seconds; the latter is how late a node's word may be */
};

/* `marker` may be NULL. `presence` is that of its node. */
enum sg_trial_verdict sg_judge_trial(const struct sg_marker *marker, struct sg_trial_rules rules,
                                     enum sg_presence presence, int64_t now);

/* Seconds until a waiting node asks again, when it has had the same answer for `unchanged`. */
uint64_t sg_trial_pause(uint64_t cluster_size, uint64_t unchanged);

/* verdicts.c, for the table in feature.c. */
enum sg_answer sg_accept_trial(struct slurmguard *guard, const struct sg_reservations *list,
                               const char *update, struct sg_names *accepted,
                               struct sg_error *error);
void sg_show_trials(struct slurmguard *guard, const struct sg_reservations *list,
                    struct slurmguard_fleet *fleet);
