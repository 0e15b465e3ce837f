/* The node's jobs, and asking them. */
#pragma once

#include "runner/run.h"

/* RUN_DIR/yielding. No job outlasts a boot, so neither need this. */
struct sg_yield_notes {
    int64_t closes_at; /* from when no job is to start here; 0 if any may */
    bool may_have_marker;
    struct sg_jobs jobs;   /* that ran here at the last look, with or without a step */
    struct sg_names asked; /* "JOB@START" */
    int64_t asked_at;      /* the last of these */
};

struct sg_yield_notes sg_load_yield_notes(struct slurmguard *guard);
bool sg_save_yield_notes(struct slurmguard *guard, const struct sg_yield_notes *notes,
                         struct sg_error *error);

/* Only `with_all`, which loads every job of the cluster, is sure to find one with no step here. */
bool sg_find_own_jobs(struct sg_run *run, struct sg_yield_notes *notes, bool with_all,
                      struct sg_job_list *jobs, struct sg_error *error);

bool sg_was_asked(struct slurmguard *guard, const struct sg_yield_notes *notes,
                  const struct sg_job *job);
/* Why it cannot be asked for a request that was filed at that time; NULL if it can. */
const char *sg_why_not_to_ask(struct slurmguard *guard, const struct sg_job *job, int64_t filed_at);
/* When it has had the time to set up its handler. */
int64_t sg_earliest_time_to_ask(const struct sg_job *job);

/* Whether the job is this node's to ask, and has not been asked. */
bool sg_is_to_ask(struct sg_run *run, const struct sg_yield_notes *notes, const struct sg_job *job);
/* Asks each such job, and tells of that. */
bool sg_ask_to_yield(struct sg_run *run, struct sg_yield_notes *notes,
                     const struct sg_job_list *jobs, const struct sg_entry *entry,
                     struct sg_error *error);
