/* What this node knows of trials. Times are by the wall clock, as they outlive a boot. */
#pragma once

#include "rollout/trials/trial.h"

/* STATE_DIR/trials: for each request, how its trial stood when the node last asked. */
struct sg_seen_trial {
    const char *name, *key;
    enum sg_trial_verdict verdict;
    const char *detail;
    bool is_own;
    int64_t since, due; /* `due` is when it should pass; 0 if that is not known */
    int64_t soak;       /* that the verdict went by */
    int64_t changed_at, asked_at, look_at;
    uint64_t cluster_size;
    const char *earlier_key; /* of the update that has passed before this one; or "" */
};

struct sg_seen_trials SG_LIST_OF(struct sg_seen_trial);

enum sg_trial_stage {
    /* These are under way. */
    SG_STAGE_CLAIMED, /* nothing has changed yet */
    SG_STAGE_WORKING,
    SG_STAGE_DONE, /* and the node is still closed */
    SG_STAGE_SOAKING,
    /* These stay until the controller has saved them. */
    SG_STAGE_PASSED,
    SG_STAGE_FAILED,
    SG_STAGE_WITHDRAWN,
};

/* STATE_DIR/on-trial: the trials that this node makes. The runner runs while the file exists. */
struct sg_own_trial {
    const char *name, *key;
    const char *marker_key;
    const char *subject;     /* for messages */
    struct sg_names updates; /* as in its marker */
    enum sg_trial_stage stage, told;
    const char *failure;
    int64_t since, until; /* for its marker; a soak is due SG_TRIAL_LIFE before `until` */
    int64_t plan;         /* of the baseline */
    bool was_drained;
    int64_t written_at, look_at, unwell_since;
    struct sg_address address;
};

struct sg_own_trials SG_LIST_OF(struct sg_own_trial);

/* A file that cannot be read counts as empty. The controller knows the rest. */
struct sg_seen_trials sg_seen_trials_load(struct slurmguard *guard);
/* All zero and "" if there is none. */
struct sg_seen_trial sg_seen_trial_load(struct slurmguard *guard, const char *name);
/* Replaces the one of its name, and drops those of tasks that are over. */
bool sg_seen_trial_save(struct slurmguard *guard, const struct sg_seen_trial *trial,
                        struct sg_error *error);

struct sg_own_trials sg_own_trials_load(struct slurmguard *guard);
bool sg_own_trials_save(struct slurmguard *guard, const struct sg_own_trials *trials,
                        struct sg_error *error);
