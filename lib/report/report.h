/* What a node tells of itself: in `status`, in its metrics and in its Comment. */
#pragma once

#include "base/context.h"
#include "config/settings.h"
#include "runner/needs.h"
#include "slurm/comment_line.h"
#include "slurm/controller.h"

/* status.c */

/* As slurmguard_status(), but in the pool, and without what is slow to find out. */
struct slurmguard_status *sg_gather_status(struct slurmguard *guard, struct sg_error *error);

/* pending.c */

/* Fills in what is pending and what it waits for, from the rest of `status`. */
bool sg_gather_pending(struct slurmguard *guard, const struct sg_settings *settings,
                       struct slurmguard_status *status, struct sg_error *error);

/* staleness.c: which guarded units are stale. */

struct sg_stale_report {
    /* Each running unit that could be looked at. One that is not stale has no files. */
    struct SG_LIST_OF(struct slurmguard_stale) units;
    const char *error; /* why some could not, or NULL */
};

struct sg_stale_report sg_gather_staleness(struct slurmguard *guard,
                                           const struct sg_settings *settings);

/* expected.c: when each pending request can be expected. */

/* When the node's running jobs must have ended: 0 if it has none, or else SG_NO_KNOWN_END. */
#define SG_NO_KNOWN_END (-1)

/* Asks the controller, and only briefly, if a request waits while there is work. */
int64_t sg_find_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status);

/*
 * For the metrics file, which is rewritten often. The runner asks the controller every few minutes,
 * and stores the answer for itself and the scan.
 */
void sg_remember_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status);
int64_t sg_recall_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status);

/* Fills in `expected_by`. */
void sg_set_expected(struct slurmguard_status *status, const struct sg_window *window,
                     int64_t jobs_end, int64_t now);

/* metrics.c */

/* Rewrites metrics_file, if one is set. A failure goes to the journal, and stops nothing. */
bool sg_metrics_rewrite(struct slurmguard *guard, struct sg_error *error);

/* node_news.c: what a node has to tell the cluster. Every user can read it, so it names no job and
 * no person. */

struct sg_node_news {
    struct sg_comment comment; /* unknown: it has nothing to tell */
    bool is_passing;           /* the wait is over in moments, so any earlier reason may stand */
};

/* Of a node that has something pending. */
struct sg_node_news sg_news_of_pending(struct slurmguard *guard,
                                       const struct slurmguard_status *status);

/* Of any other. */
struct sg_node_news sg_news_at_rest(struct slurmguard *guard,
                                    const struct slurmguard_status *status,
                                    const struct sg_stale_report *stale,
                                    const struct sg_needs *needs);

/* publish.c: keeping the metrics file and the node's Comment current. Only the runner writes the
 * Comment. */

/* For the runner, after its steps. A failure goes to the journal, and stops nothing. */
void sg_publish(struct slurmguard *guard, bool is_last_time);

/* Has the runner compare the Comment with the controller's again. False if it has none. */
bool sg_recheck_comment(struct slurmguard *guard);

/* Clears our Comment, if there can be one, or tells the listener how to. No runner may be left. */
void sg_withdraw_comment(struct slurmguard *guard);
