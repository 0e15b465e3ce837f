/* The things that a request waits for. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

enum sg_obstacle {
    SG_CLEAR,
    SG_BAD_CONFIG,
    SG_HOLD,
    SG_WINDOW,
    SG_WORK,
    SG_DOUBT,
    SG_UPGRADE,
    SG_STAGGER,
    SG_PREFLIGHT,
    SG_UNFINISHED,
    SG_TRIAL,
    SG_TRIAL_FAULT,
    SG_REJECTED,
    SG_RESERVATION,
    SG_START_LIMIT,
    SG_CONTROLLER_JOB,
    SG_NO_SLOT,
    SG_NO_FENCE,
    SG_UNSAVED_FENCE,
    SG_UNIT_BUSY,
    SG_DOWNLOAD,
    SG_MAINTENANCE,
    SG_ACTION_FAILED,
    SG_FENCE_STAYS,
    SG_NO_STORAGE,
    SG_LOCKED,
    SG_OBSTACLE_COUNT,
};

typedef uint32_t sg_obstacle_set;
#define SG_ONLY(obstacle) (UINT32_C(1) << (obstacle))

struct sg_obstacle_kind {
    const char *name;                /* in `status` and `metrics` */
    enum slurmguard_result result;   /* the exit status of a `restart` that it stops */
    sg_usec first_retry, last_retry; /* the delay doubles from one to the other */
    bool is_fault;                   /* someone may have to act */
};

extern const struct sg_obstacle_kind sg_obstacles[SG_OBSTACLE_COUNT];

/* SG_CLEAR if none has that name. */
enum sg_obstacle sg_obstacle_named(const char *name);

struct sg_wait {
    enum sg_obstacle obstacle;
    struct sg_error cause;
    pid_t pid;     /* a process whose end may remove the obstacle, or 0 */
    sg_usec until; /* something falls due then; 0 if nothing does */
};

/* These return false. The first is for a cause that is already filled in. */
static inline bool sg_blocked(struct sg_wait *wait, enum sg_obstacle obstacle)
{
    wait->obstacle = obstacle;
    wait->pid = 0;
    return false;
}

#define sg_wait_for(wait, obstacle, ...)                                                           \
    (sg_explain(&(wait)->cause, __VA_ARGS__), sg_blocked(wait, obstacle))

/* Keeps the earliest time. */
static inline void sg_wake_at(struct sg_wait *wait, sg_usec time)
{
    if (time && (wait->until == 0 || time < wait->until))
        wait->until = time;
}

/* A verdict on the version is in the way, or the lack of one. */
static inline bool sg_is_trial(enum sg_obstacle obstacle)
{
    return obstacle == SG_TRIAL || obstacle == SG_TRIAL_FAULT || obstacle == SG_REJECTED;
}

/* The end of the running jobs will not remove it, so it says more than "work" does. */
static inline bool sg_outlasts_jobs(enum sg_obstacle obstacle)
{
    return sg_is_trial(obstacle) || obstacle == SG_PREFLIGHT || obstacle == SG_UNFINISHED;
}

static inline bool sg_is_work(enum sg_obstacle obstacle)
{
    return obstacle == SG_WORK || obstacle == SG_CONTROLLER_JOB;
}
