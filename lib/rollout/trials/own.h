/* The trials that this node makes. Whoever changes them holds the lock on the progress file. */
#pragma once

#include "rollout/trials/known.h"
#include "runner/run.h"

enum sg_trial_stage {
    /* These are under way. */
    SG_STAGE_CLAIMED, /* nothing has changed yet */
    SG_STAGE_WORKING,
    SG_STAGE_DONE, /* and the node is still closed */
    SG_STAGE_SOAKING,
    /* These stay until the controller has saved them, and a failure while the node is closed. */
    SG_STAGE_PASSED,
    SG_STAGE_FAILED,
    SG_STAGE_WITHDRAWN,
};

struct sg_tried_version {
    const char *marker_key;
    struct sg_names updates; /* as in its marker */
};

/* STATE_DIR/on-trial. The runner runs while that exists. Times are by the wall clock. */
struct sg_own_trial {
    const char *name;       /* of the request */
    const char *marker_key; /* of the first version */
    const char *subject;    /* for messages */
    struct SG_LIST_OF(struct sg_tried_version) versions;
    enum sg_trial_stage stage, told;
    const char *failure;
    int64_t soak;         /* that an order has asked for; 0 if the settings say */
    int64_t since, until; /* for its markers; a soak is due SG_TRIAL_LIFE before `until` */
    int64_t plan;         /* of the baseline */
    uint64_t action_id;
    struct sg_names changes; /* of that action */
    const char *boot_id;     /* in which it soaks */
    bool was_drained;
    bool must_close; /* it has failed, and the node may get well without a word from anyone */
    int64_t written_at, look_at, unwell_since;
    struct sg_address address;
};

struct sg_own_trials SG_LIST_OF(struct sg_own_trial);

/* A file that cannot be read counts as empty. The controller knows the rest. */
struct sg_own_trials sg_own_trials_load(struct slurmguard *guard);
bool sg_own_trials_save(struct slurmguard *guard, const struct sg_own_trials *trials,
                        struct sg_error *error);

/* How they stand, but for a claim: there the controller says which node was first. */
struct sg_markers sg_own_markers(struct slurmguard *guard, const struct sg_own_trials *trials);

/* Makes its markers. False if another node was first, or if that is not known. */
bool sg_begin_trial(struct slurmguard *guard, struct sg_own_trial *trial, struct sg_wait *wait);

/* For the table in feature.c. */
bool sg_follow_trials(struct sg_run *run, struct sg_error *error);
bool sg_tend_trials(struct sg_run *run, struct sg_wait *wait);
void sg_gather_trials(struct slurmguard *guard, struct slurmguard_status *status);
void sg_withdraw_trials(struct slurmguard *guard);

/* Whether the marker says that this node is making a trial. */
static inline bool sg_is_own_trial(const struct sg_known_trials *known,
                                   const struct sg_marker *marker)
{
    return marker && sg_equal(marker->nodes, known->node) &&
           (marker->state == SG_MARKED_BEGUN || marker->state == SG_MARKED_SOAKING);
}

/* check.c: "well" if the soak has passed, and "broken" if it has failed. Otherwise, ask again. */
enum sg_condition sg_check_trial(struct sg_run *run, struct sg_own_trial *trial, bool is_due,
                                 struct sg_error *cause);
/* Why the node no longer has what it is trying, or NULL. It is slow. */
const char *sg_find_loss(struct slurmguard *guard, const struct sg_own_trial *trial);
/* Stops soak_check, and forgets how it has ended. */
void sg_end_check(struct slurmguard *guard, const struct sg_own_trial *trial);
