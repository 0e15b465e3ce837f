/* Gaps: reservations in the future, which make a busy node become idle. rule.h says when. */
#pragma once

#include "rollout/gaps/need.h"
#include "runner/checkup.h"
#include "runner/needs.h"
#include "runner/plan.h"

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
