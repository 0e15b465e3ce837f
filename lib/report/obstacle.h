/* The things that a restart waits for. */
#pragma once

#include "base/clock.h"
#include "slurmguard.h"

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
    SG_START_LIMIT,
    SG_CONTROLLER_JOB,
    SG_NO_SLOT,
    SG_NO_FENCE,
    SG_UNIT_BUSY,
    SG_RESTART_FAILED,
    SG_FENCE_STAYS,
    SG_NO_STORAGE,
    SG_OBSTACLE_COUNT,
};

struct sg_obstacle_kind {
    const char *name;                /* in `status` and `metrics` */
    enum slurmguard_result result;   /* of a `restart` that meets it */
    sg_usec first_retry, last_retry; /* the delay doubles from one to the other */
    bool is_fault;                   /* someone may have to act */
};

extern const struct sg_obstacle_kind sg_obstacles[SG_OBSTACLE_COUNT];

static inline bool sg_is_work(enum sg_obstacle obstacle)
{
    return obstacle == SG_WORK || obstacle == SG_CONTROLLER_JOB;
}
