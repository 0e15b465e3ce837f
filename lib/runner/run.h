/*
 * The runner is one state machine, with a file for each phase. docs/architecture.md draws it.
 *
 * step.c makes one step of it. No phase names a feature: they go through actions.h and feature.h.
 */
#pragma once

#include "config/settings.h"
#include "runner/answer.h"
#include "runner/fence_watch.h"
#include "state/notes.h"
#include "state/progress.h"
#include "state/requests.h"

/* Who makes the steps, which decides what is in the queue. */
enum sg_driver {
    SG_RUNNER,  /* every request */
    SG_COMMAND, /* the one that was typed */
    SG_CLEANUP, /* none: it disturbs nothing more, and opens the node if it can */
};

#define SG_TYPED_SKIPS (SG_ONLY(SG_HOLD) | SG_ONLY(SG_WINDOW) | SG_ONLY(SG_STAGGER))

/* The request of a command such as `restart`. It is in no file, and skips some rules. */
struct sg_typed {
    enum sg_action_kind kind;
    const char *name;
    sg_obstacle_set skips;
    bool is_forced, is_dry_run;
    bool is_intercepted; /* someone else has asked systemd for it, and is waiting */

    bool is_planned;
    enum sg_action_state state; /* once that is final */
    struct sg_wait refusal;     /* why it was last not made */
};

/* A random wait; see stagger.c. All zero is one that has not begun. */
struct sg_delay {
    sg_usec until;
    bool needs_round; /* when it is over, a wait for the node's round may follow */
};

/* What has been tried for overdue_action = reload. */
struct sg_overdue {
    enum {
        SG_UNTRIED,
        SG_POSTPONED,
        SG_DECLINED,
    } state;
    struct sg_error cause;
    struct sg_delay delay;
    sg_usec next_at;
    uint64_t tries;
};

/* Why an action was not made. No other of its kind is tried before that wait is over. */
struct sg_put_off {
    struct sg_wait wait; /* with `until`, for at least so long */
    uint64_t tries;
    sg_usec refused_length; /* of a fence that a rule has refused; or 0 */
};

struct sg_run {
    struct slurmguard *guard;
    enum sg_driver driver;
    struct sg_typed typed;
    struct sg_pool pool; /* as the driver left it; each step frees what the last one added */

    /* Read afresh for each step. */
    const struct sg_settings *settings;
    struct sg_progress progress;
    struct sg_queue queue; /* the requests that are not in the plan */

    /* Kept between steps. It does no harm to lose these when the process is killed. */
    bool has_kept_lock; /* since the last step */
    sg_usec closed_at;  /* when the node was last seen closed and quiet */
    sg_usec doubted_at; /* when the controller last did not answer while verifying */
    struct sg_delay stagger;
    bool met_work;
    uint64_t cluster_size;
    struct sg_put_off put_off[SG_KIND_COUNT];
    struct sg_overdue overdue;
    int64_t gap_starts_at;           /* by the wall clock; 0 if the node has no gap */
    struct sg_feature_state *states; /* see sg_state_of() */
    struct sg_fence_watch fence;
    enum sg_obstacle last_obstacle;
    uint64_t repeats;
};

/* What a step leaves. With no obstacle and nothing finished, the next step is due at once. */
struct sg_next {
    enum sg_phase phase;
    struct sg_wait wait; /* `until` is when to make the next step at the latest */
    bool is_finished;    /* this driver has nothing left to do */
};

/* step.c. The caller holds the lock on the progress file. */

void sg_step(struct sg_run *run, struct sg_next *next);
/* Makes steps for as long as they follow each other closely, so that the node opens soon. */
void sg_drive(struct sg_run *run, struct sg_next *next);
/* Makes steps while an action is under way, but not beyond `deadline`. */
void sg_drive_until_settled(struct sg_run *run, sg_usec deadline, struct sg_next *next);
/* Sets when to try again. The pause grows each time that the same obstacle repeats. */
void sg_schedule(struct sg_run *run, struct sg_wait *wait);

/* A phase does its work and returns the next one. Unless that is due at once, it fills `wait`. */
typedef enum sg_phase sg_phase_function(struct sg_run *run, struct sg_wait *wait);
sg_phase_function sg_waiting, sg_closing, sg_acting, sg_verifying, sg_failed, sg_opening;

static inline bool sg_is_forced(const struct sg_run *run)
{
    return run->typed.is_forced;
}

/* Any other command carries on a plan that it finds, under the same rules as the runner. */
static inline bool sg_leaves_plan_to_runner(const struct sg_run *run)
{
    return run->driver == SG_CLEANUP || sg_is_forced(run);
}

static inline bool sg_gap_has_begun(const struct sg_run *run)
{
    return run->progress.gap && run->gap_starts_at && run->gap_starts_at <= sg_wall_seconds();
}

static inline bool sg_skips(const struct sg_run *run, enum sg_obstacle obstacle)
{
    return run->typed.skips & SG_ONLY(obstacle);
}

/* news.c: reporting outcomes. Each is removed from the stored plan first, so none is reported
 * twice. */

/* Removes from the plan the outcomes that are to be reported after a step in `phase`. */
struct sg_actions sg_take_news(struct sg_run *run, enum sg_phase phase, const struct sg_wait *wait);
/* Reports them, and ends the requests that they fulfil. */
void sg_report_news(struct sg_run *run, const struct sg_actions *news);
