/*
 * Power saving takes a reserved node for idle, and would switch it off in the middle of its work.
 * So the node joins SuspendExcNodes for that time. A marker says that the entry is ours.
 */
#pragma once

#include "helper/markers.h"

/* As slurm.conf has it. Only then does any of this cost a request. */
bool saves_power(void);

/* NULL if the node stays on, or can be kept on; else why not, and the setting that cures it. */
const char *why_not_kept_on(const char *node);
/* Likewise, after it has done so. The controller forgets it at each restart and reconfigure. */
const char *keep_on(const reserve_info_msg_t *all, const char *node);

/* Undoes that for the node of the marker, and removes the marker. Returns the exit status. */
int let_power_down(const struct sg_marker *marker);
