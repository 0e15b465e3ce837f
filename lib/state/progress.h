/*
 * STATE_DIR/progress: the runner's phase and plan. It is stored before each effect, so any process
 * can go on from it. slurmguard.path starts the runner while the file exists.
 */
#pragma once

#include "base/clock.h"
#include "controller/protocol.h"
#include "state/kinds.h"

enum sg_phase {
    SG_WAITING,
    SG_CLOSING,
    SG_ACTING,
    SG_VERIFYING,
    SG_FAILED,
    SG_OPENING,
};

enum sg_outcome {
    /* While an action has one of these, the node stays closed. */
    SG_PLANNED,
    SG_BEGUN,
    SG_UNWELL, /* it has failed, and can still recover */
    /* These are final. */
    SG_DONE,
    SG_GIVEN_UP, /* it has failed, and the node is as well as before */
    SG_STOPPED,  /* someone else stopped the unit */
    SG_NOT_MADE,
    SG_CANCELLED,
};

/* What one look at an action shows. */
enum sg_finding {
    SG_OVER,
    SG_UNDER_WAY,
    SG_UNKNOWN,
    SG_WORTH_A_RETRY, /* this and the next two are failures */
    SG_KEPT_DOWN,     /* by the failure of another action */
    SG_BROKEN,        /* another try would not help */
};

/* One thing that is done behind the fence. Times are on the monotonic clock. */
struct sg_action {
    enum sg_action_kind kind;
    const char *name; /* as its request has it */
    enum sg_outcome outcome;
    const char *detail; /* the outcome, in words */

    bool is_propagated; /* systemd makes it, as part of another one or for someone else */

    sg_usec planned_at; /* 0 after a boot */
    sg_usec tried_at;   /* when the latest try was planned */
    uint64_t old_pid;
    uint64_t failures;
    sg_usec retry_at;
    sg_usec down_at; /* when our action was found to have left the unit down */

    /* Maintenance must not run twice, so its end is stored here. */
    uint64_t id;        /* of a task's request, and in the name of the unit that runs it */
    uint64_t failed_id; /* of the run that a planned one replaces */
    bool has_ended;
    const char *failure; /* why, if it has ended badly; "" or NULL if not */

    /* What verifying found. */
    sg_usec meets_until;  /* requests up to then are met; 0: none is */
    uint64_t stale_files; /* the fingerprint of those that no upgrade explains */
    sg_usec process_started_at;

    /* Within one step only. */
    enum sg_finding finding;
    bool is_news; /* it has failed in this step */
};

struct sg_actions SG_LIST_OF(struct sg_action);

struct sg_fence {
    bool may_exist;
    bool is_for_maintenance; /* maintenance has its own slots */
    sg_usec length;
    uint64_t slots;     /* the value of max_concurrent in nodes; 0 if the fence is no slot */
    int64_t slot_until; /* by the wall clock, once it is no longer renewed */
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
    struct sg_actions plan;
    sg_usec acted_at; /* when the latest action began */
    bool has_failed;  /* any action, at any time */
    bool is_forced;   /* so its restarts are not intercepted */

    const char *slurmd; /* the unit; "" if no slurmd was running */

    struct sg_address address;
    sg_usec health_check_timeout;
    struct sg_node before; /* how the controller saw the node behind the fence */

    struct sg_fence fence;
    enum sg_gap gap;
};

static inline bool sg_is_unfinished(const struct sg_action *action)
{
    return action->outcome <= SG_UNWELL;
}

/* The unfinished action on that unit or, with NULL, on any; NULL if there is none. */
struct sg_action *sg_find_unfinished(const struct sg_actions *plan, const char *name);

/*
 * Reads the file of any release, and drops the times of an earlier boot. If the file is missing or
 * damaged, the phase is "waiting". For a damaged one this returns false.
 */
bool sg_progress_load(struct slurmguard *guard, struct sg_progress *progress,
                      struct sg_error *error);
/* Returns once it is on disk. Removes the file when there is nothing to finish or undo. */
bool sg_progress_store(struct slurmguard *guard, const struct sg_progress *progress,
                       struct sg_error *error);

/* progress_v1.c: the file of release 1.0. False if `json` is not one. */
bool sg_progress_migrate(struct slurmguard *guard, const char *json, struct sg_progress *progress);
