/*
 * STATE_DIR/progress: the runner's phase and queue. It is stored before each effect, so any process
 * can go on from it. slurmguard.path starts the runner while the file exists.
 */
#pragma once

#include "base/clock.h"
#include "slurm/protocol.h"
#include "state/kinds.h"

enum sg_phase {
    SG_WAITING,
    SG_CLOSING,
    SG_ACTING,
    SG_VERIFYING,
    SG_FAILED,
    SG_OPENING,
};

enum sg_action_state {
    /* While an action has one of these, the node stays closed. */
    SG_PLANNED,
    SG_BEGUN,
    SG_UNWELL,     /* it has failed, and can still recover */
    SG_RUN_FAILED, /* its command has failed, and only a new run or `cancel` ends that */
    SG_ENDED,      /* its command has succeeded, or `cancel` has accepted its failure */
    SG_UNVERIFIED, /* and what that has made necessary is in the queue */
    /* These are final. */
    SG_DONE,
    SG_GIVEN_UP, /* it has failed, and the node is as well as before */
    SG_STOPPED,  /* someone else stopped the unit */
    SG_NOT_MADE,
    SG_CANCELLED,
};

/* How an action, or the node after it, stands at one look. */
enum sg_condition {
    SG_WELL,
    SG_UNDER_WAY, /* it usually takes a moment */
    SG_RUNNING,   /* it may take long */
    SG_UNKNOWN,
    SG_WORTH_A_RETRY, /* this and the next two are failures */
    SG_KEPT_DOWN,     /* by the failure of another action */
    SG_BROKEN,        /* another try would not help */
};

/* One thing that is done behind the fence. Times are on the monotonic clock. */
struct sg_action {
    enum sg_action_kind kind;
    const char *name; /* as its request has it */
    enum sg_action_state state;
    const char *detail; /* the state, in words */
    sg_usec planned_at; /* 0 after a boot */
    uint64_t failures;  /* of it, or of the node after it */

    /* Of a restart or reload. */
    bool is_propagated; /* systemd makes it, as part of another one or for someone else */
    sg_usec tried_at;   /* when the latest try was planned */
    sg_usec retry_at;
    sg_usec down_at;  /* when our action was found to have left the unit down */
    uint64_t old_pid; /* of the slurmd that is to execute itself again */
    bool may_be_sent; /* the signal for that, by a process that has got no answer */
    sg_usec process_started_at;
    sg_usec meets_until;  /* the new process meets the requests up to then */
    uint64_t stale_files; /* the fingerprint of those that no upgrade explains */

    /* Of maintenance. */
    uint64_t id;             /* of a task's request, and in the name of the unit that runs it */
    const char *failure;     /* why its command has failed */
    struct sg_names changes; /* "NAME FROM TO" for each package that it has changed */
    bool has_met_job;        /* one started beside it, in spite of the fence */
    const char *old_kernel;  /* that ran before the reboot */

    /* Within one step only. */
    enum sg_condition condition;
    bool is_news; /* it has failed in this step */
};

struct sg_actions SG_LIST_OF(struct sg_action);

struct sg_fence {
    bool may_exist;
    bool is_for_maintenance; /* maintenance has its own slots */
    bool may_skip_slot;      /* while no node has failed */
    sg_usec length;
    uint64_t slots;         /* the value of max_concurrent in nodes; 0 if the fence is no slot */
    const char *partitions; /* those with slots of their own; see struct sg_slot_limits */
    int64_t slot_until;     /* by the wall clock, once it is no longer renewed */
};

/* The reservation of an overdue node. */
enum sg_gap {
    SG_NO_GAP,
    SG_GAP_WANTED,
    SG_GAP_UNWANTED, /* it may exist, and is to be lifted */
};

struct sg_progress {
    enum sg_phase phase;
    const char *boot_id;
    int64_t since;      /* when the plan was made, by the wall clock */
    sg_usec planned_at; /* and by the monotonic one */
    /* The queue: the actions that have passed preflight, then the requests that must follow. */
    struct sg_actions plan;
    struct sg_names owed;
    sg_usec acted_at; /* when the latest action began or ended */
    bool has_failed;  /* any action, at any time */
    bool is_forced;   /* so its restarts are not intercepted */

    const char *slurmd; /* the unit; "" if no slurmd was running */

    struct sg_address address;
    sg_usec health_check_timeout;
    sg_usec answered_at;   /* when slurmd first answered after its latest start, or 0 */
    struct sg_node before; /* how the controller saw the node behind the fence */

    struct sg_fence fence;
    enum sg_gap gap;
};

static inline bool sg_is_unfinished(const struct sg_action *action)
{
    return action->state < SG_DONE;
}

/* Maintenance that is over, and waits for the rest of the queue and the node's check. */
static inline bool sg_has_ended(const struct sg_action *action)
{
    return action->state == SG_ENDED || action->state == SG_UNVERIFIED;
}

static inline bool sg_is_failing(const struct sg_action *action)
{
    return action->state > SG_BEGUN && sg_is_unfinished(action) && action->failures;
}

/* The latest unfinished action of that name or, with NULL, the first of all; or NULL. */
struct sg_action *sg_find_unfinished(const struct sg_actions *plan, const char *name);
/* The maintenance that has begun and not ended, or NULL. */
struct sg_action *sg_find_running(const struct sg_actions *plan);

/*
 * Reads the file of any release, and drops the times of an earlier boot. If the file is missing or
 * damaged, the phase is "waiting". For a damaged one this returns false.
 */
bool sg_progress_load(struct slurmguard *guard, struct sg_progress *progress,
                      struct sg_error *error);
/* Returns once it is on disk. Removes the file when there is nothing to finish or undo. */
bool sg_progress_store(struct slurmguard *guard, const struct sg_progress *progress,
                       struct sg_error *error);

/* False if `json` is of no earlier format. */
bool sg_progress_convert(struct slurmguard *guard, const char *json, struct sg_progress *progress);
extern const struct sg_schema sg_progress_schema;
