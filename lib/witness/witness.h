/* Each witness reports the work that it sees, or that it cannot tell; the verdict follows. */
#pragma once

#include "base/context.h"
#include "record.h"
#include "slurm/protocol.h"

/* A witness's report, and also the verdict drawn from several. */
struct sg_report {
    enum slurmguard_verdict verdict;
    pid_t pid; /* of one process that must end before the node is idle; 0 if none is known */
    char reason[SG_TEXT_MAX];
};

struct sg_step {
    struct sg_record record; /* from a socket: ids and start time only */
    bool recorded;
};

struct sg_steps {
    struct sg_step *at;
    size_t count, capacity;
};

enum {
    SG_LOOK_BRIEFLY = 1 << 0,        /* stop at the first work, and describe no step */
    SG_LOOK_PAST_ANCESTORS = 1 << 1, /* the script that runs us is not work */
    SG_LOOK_FOR_SCRIPTS = 1 << 2,    /* steps are not work */
};

struct sg_inquiry {
    struct slurmguard *guard;
    unsigned flags;
    struct sg_steps steps; /* those seen so far, sorted */
};

/* A witness finds `report` idle, and leaves it so if it sees nothing. */
typedef void sg_witness(struct sg_inquiry *inquiry, struct sg_report *report);
sg_witness sg_witness_records, sg_witness_sockets, sg_witness_children;

/* Any work is busy, else any doubt is unknown, else idle. Start from an all-zero `verdict`. */
void sg_weigh(struct sg_report *verdict, const struct sg_report *report);

/* Asks the witnesses. Unless `steps` is NULL, it receives the steps, whose `at` is for free(). */
void sg_look(struct slurmguard *guard, unsigned flags, struct sg_report *verdict,
             struct sg_steps *steps);

/*
 * The `known` jobs, and those that have a step on the node. Any other is found only among all jobs
 * of the cluster, which are costly to load.
 */
struct sg_jobs sg_add_jobs_with_steps(struct slurmguard *guard, struct sg_jobs known);

/* For witnesses: */

void sg_report_doubt(struct sg_report *report, const char *what, int error);
bool sg_steps_add(struct sg_steps *steps, const struct sg_step *step);
int sg_step_compare(const void *a, const void *b);
/* Sorts the steps from `first` on and describes them: "2 steps of job 41 are running". */
void sg_steps_describe(struct sg_steps *steps, size_t first, struct sg_report *report);

/* The parsers: */

bool sg_record_is_sound(const struct sg_record *record);
/* A line of /proc/net/unix: the path that it listens on, or NULL. */
const char *sg_listening_path(const char *line);
/* A path that ends in NODE_JOB.STEP[.HET]. */
bool sg_socket_name_parse(const char *path, uint32_t *job_id, uint32_t *step_id);

/* The verdict, as this view has it. */
const struct sg_report *sg_work(struct slurmguard *guard);

/* upgrade.c */

/*
 * Whether packages are being changed, or services restarted after that. If so the message says who
 * is at it, and `pid` is that process or 0. A lock that cannot be queried counts as held.
 */
bool sg_upgrade_under_way(pid_t *pid, struct sg_error *error);
