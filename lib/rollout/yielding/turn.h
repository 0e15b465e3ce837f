/* One look at the node's jobs and at the markers, and the next step towards asking the jobs. */
#pragma once

#include "rollout/yielding/jobs.h"

/* What the runner remembers. It does no harm to lose this. */
struct sg_yield_state {
    sg_usec look_at;
    int64_t deadline;          /* that the last look went by, */
    enum sg_obstacle obstacle; /* and what the request itself waited for */
    sg_usec checked_at;        /* when the closed node was found ready; 0 if it was not */
    sg_usec retry_at;    /* before which it begins no turn, since the last has come to nothing */
    uint64_t failures;   /* of turns */
    uint64_t turn_looks; /* in a row that found a turn for it */
    uint64_t told_job;   /* of whose offer it has last complained */
    struct sg_error remedy;
};

/* It changes `notes`, which the caller saves. */
void sg_look_for_turn(struct sg_run *run, const struct sg_entry *entry,
                      struct sg_yield_state *state, struct sg_yield_notes *notes);
void sg_give_up_turn(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_yield_notes *notes);
