/* What the parts of the simulated fleet share. Times are in seconds since the epoch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NODES 1000
#define PLACES 4 /* for jobs, on each node */
#define CORES 16 /* of a place */

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
#define YEAR (365 * DAY) /* what Slurm plans for a job with no time limit */
#define NEVER INT64_MAX

/* One node's upgrade and reboot. */
#define WORK (20 * MINUTE)

struct period {
    int64_t from, until;
};

struct scheduled_node {
    struct {
        int64_t ends, must_end; /* 0: the place is free */
        unsigned nodes;
    } jobs[PLACES];
    unsigned busy_places;
    bool has_big_job;
    int64_t changed_at;   /* when a job last began or ended */
    int64_t planned_at;   /* the scheduler keeps it for a big job that starts then; 0 if not */
    struct period closed; /* by a peer */
    int64_t patched_at;
};

extern int64_t now;
extern struct scheduled_node nodes[NODES];

/* jobs.c */

/* False if there is no queue of that name. */
bool fill_queue(const char *name, unsigned backlog, unsigned seed);
int64_t longest_time_limit(void);
bool jobs_lack_limits(void);
/* When the node's jobs end, or must end; now if it has none. */
int64_t latest_end(const struct scheduled_node *node, bool by_limits);
void end_due_jobs(void);
void start_jobs(void);

/* guard.c */

/* Files the request on each node, calls `watch` with `file`, a slurmguard.conf, and exits. */
_Noreturn void start_guards(const char *file, unsigned seed, void (*watch)(const char *method));
/* Shows the guards the jobs of now, and lets them work until then. */
void run_guards(int64_t until);
/* The first of the node's reservations that ends after `time`; from NEVER if there is none. */
struct period next_reserved(const struct scheduled_node *node, int64_t time);
/* Of reservations. */
uint64_t count_changes(void);
