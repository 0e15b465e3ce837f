/*
 * STATE_DIR/trials: the markers as this node last saw them. The controller can lose its
 * reservations, so each node puts back what it knows. Times are by the wall clock.
 */
#pragma once

#include "rollout/trials/trial.h"

/* A request whose versions need a trial. */
struct sg_trial_need {
    const char *name;
    int64_t soak;
    const char *key_of_1_2;
};

struct sg_known_trials {
    struct sg_markers markers; /* one for each version */
    struct SG_LIST_OF(struct sg_trial_need) needs;
    const char *node;           /* this one */
    struct sg_names down, gone; /* among the nodes of those trials */
    bool is_out_of_service;     /* this node is drained or down */
    bool is_current;            /* the controller answered when it was last asked */
    int64_t answered_at, changed_at, look_at;
    uint64_t cluster_size;
};

/* A file that cannot be read counts as empty. */
struct sg_known_trials sg_known_trials_load(struct slurmguard *guard);
bool sg_known_trials_save(struct slurmguard *guard, const struct sg_known_trials *known,
                          struct sg_error *error);

/* NULL if the request of that name needs no trial. */
struct sg_trial_need *sg_find_trial_need(const struct sg_known_trials *known, const char *name);

/*
 * Reads the controller's markers into `known`, and writes those that it lacks: what the node
 * remembers, and `own`, which is how its own trials stand now. True if it lacked none.
 */
bool sg_exchange_trials(struct slurmguard *guard, const struct sg_address *address,
                        struct sg_known_trials *known, const struct sg_markers *own);
/* The same, with a list that was just read. */
bool sg_exchange_listed_trials(struct slurmguard *guard, struct sg_reservations list,
                               struct sg_known_trials *known, const struct sg_markers *own);

bool sg_lists_new_failure(struct slurmguard *guard, const struct sg_reservations *list,
                          const struct sg_known_trials *known);
