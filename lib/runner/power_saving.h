/*
 * Power saving takes a reserved node for idle, and would switch it off in the middle of its work.
 * So the node joins SuspendExcNodes for that time. A marker says that the entry is ours.
 */
#pragma once

#include "slurm/reservations.h"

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
