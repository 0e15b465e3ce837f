/*
 * Removing this node's reservations, also those that the progress file has no record of. A
 * controller that crashes brings back those that it had removed and not yet saved.
 */
#pragma once

#include "slurm/reservations.h"
#include "slurm/slurmd.h"

/* The node's fence, gap, slots and power marker. */
bool sg_count_reservations(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error);
/* Removes them, and counts those that it has removed. */
bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             uint64_t *count, struct sg_error *error);
/* Those of any node whose time is up and, if asked, the slots of nodes that were deleted. */
void sg_remove_ended_markers(struct slurmguard *guard, struct sg_reservations *list,
                             bool looks_for_deleted_nodes);

/*
 * For `disable`, once the runner is stopped: nobody would remove them later. An action that is
 * under way keeps its fence, and the node stays powered on for it.
 */
void sg_withdraw_markers(struct slurmguard *guard);

#define SG_LEFTOVER_NEWS "a reservation that slurmguard had no record of is lifted"

/* How long a boot closes the node for an upgrade. The runner lifts that with its own fence. */
#define SG_BOOT_FENCE (5 * SG_MINUTE)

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
/* The same, with a list that was just read. */
enum sg_leftovers sg_lift_listed_leftovers(struct slurmguard *guard, struct sg_slurmd *slurmd,
                                           struct sg_reservations *list);

/* power_saving.c: power saving takes a reserved node for idle, and would switch it off in the
 * middle of its work. So the node joins SuspendExcNodes for that time. A marker says that the entry
 * is ours. */

/* "Denied", with the setting that cures it, if the node could not be kept on. */
enum sg_answer sg_check_power_saving(struct slurmguard *guard, const struct sg_address *address,
                                     struct sg_error *error);
/* Likewise, after it has tried. The controller forgets the entry at each restart and reconfigure.
 */
enum sg_answer sg_keep_powered_on(struct slurmguard *guard, const struct sg_reservations *list,
                                  bool *saves_power, struct sg_error *error);
/* Undoes that for the node of the marker, and removes the marker. */
enum sg_answer sg_let_power_down(struct slurmguard *guard, const struct sg_reservations *list,
                                 const struct sg_marker *marker, struct sg_error *error);
