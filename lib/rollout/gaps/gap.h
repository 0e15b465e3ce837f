/* Gaps: reservations in the future, which make a busy node become idle. rule.h says when. */
#pragma once

#include "rollout/gaps/need.h"
#include "rollout/gaps/rule.h"
#include "runner/checkup.h"
#include "runner/needs.h"
#include "runner/plan.h"
#include "runner/run.h"
#include "slurm/reservations.h"
#include "slurm/slurmd.h"

/* What the runner remembers of the node's gap. It does no harm to lose this. */
struct sg_gap_state {
    struct sg_span span;    /* as it was last reserved; all 0 if there is none */
    struct sg_error remedy; /* for `status` */
    sg_usec resume_timeout;
    struct sg_gap_node node;
    bool is_shared;

    /* Of its jobs, or of the last ones that it had. */
    uint64_t last_job; /* the one that ends last */
    bool has_multi_node_job;

    /* When to plan. */
    struct sg_gap_cause {
        int64_t deadline, closes_at, room, window_opens;
        bool is_overdue, awaits_trial, is_idle, lacks_slot;
    } planned_for;
    sg_usec deadline_setting; /* at the last step, or 0 */
    struct sg_delay first_delay;
    sg_usec plan_at, preflight_at;
    sg_usec fault_since; /* while it lasts, the clocks stand still */
    uint64_t tries;
};

/* plan.c. Makes, moves or gives up the gap. The draft has passed preflight. */
void sg_plan_gap(struct sg_run *run, struct sg_gap_state *state, const struct sg_draft *draft);
/* It does without the progress file, which may be what has failed. */
void sg_give_up_gap(struct sg_run *run, struct sg_gap_state *state, const char *why);
void sg_plan_gap_later(struct sg_gap_state *state, sg_usec most);

/* absent.c */
void sg_lift_gaps_of_absent_nodes(struct slurmguard *guard, struct sg_scan *scan);

/* doctor.c */
void sg_check_deadline(struct sg_checkup *checkup);

/* node.c: what the controller knows of the node, as far as its gap depends on that. */

/* With no `jobs`, it asks for all. Their end may be SG_NO_END. */
bool sg_ask_running(struct slurmguard *guard, const struct sg_address *address,
                    const struct sg_jobs *jobs, struct sg_running *running, struct sg_error *error);

/* The first of its partitions in which a job gets no time limit by default; "" if there is none. */
bool sg_find_unlimited_partition(struct slurmguard *guard, const struct sg_address *address,
                                 const char **name, struct sg_error *error);

/* When power saving may switch it off, by the wall clock; 0 if it is busy or stays on. */
int64_t sg_find_power_down_time(struct slurmguard *guard, const struct sg_slurmd *slurmd);

/* reservation.c: a waiting node's gap on the controller. */

/* "Done" unless a hold, the site's reservations or failed nodes make a gap useless. */
enum sg_answer sg_check_gap(struct sg_run *run, const struct sg_reservations *list,
                            bool is_for_maintenance, struct sg_error *error);

bool sg_is_in_begun_gap(const struct sg_reservations *list);

/*
 * Puts the node into the gap of that span, and out of any other. One that has begun may stay, and
 * `span` then receives its end. Unless it is `over_jobs`, "busy" if a job may reach into it.
 */
enum sg_answer sg_move_to_gap(struct slurmguard *guard, const struct sg_reservations *list,
                              struct sg_span *span, bool is_shared, bool over_jobs,
                              struct sg_error *error);

/* All but the one of that name. */
enum sg_answer sg_leave_gaps(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *kept, struct sg_error *error);
