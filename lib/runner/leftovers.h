/*
 * Reservations of this node that the progress file has no record of. A controller that crashes
 * brings back those that it had removed and not yet saved.
 */
#pragma once

#include "base/context.h"

#define SG_LEFTOVER_NEWS "a reservation that slurmguard had no record of is lifted"

enum sg_leftovers {
    SG_NO_LEFTOVERS, /* or none that may be lifted now */
    SG_LEFTOVERS_LIFTED,
    SG_LEFTOVERS_UNKNOWN,
};

/*
 * Lifts them if slurmd answers and no task runs, and removes every marker whose time is up. It
 * takes the lock on the progress file for that.
 */
enum sg_leftovers sg_lift_leftovers(struct slurmguard *guard);
