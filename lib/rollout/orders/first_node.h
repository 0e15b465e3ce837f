/* An order to reboot may bring a new image, so one node comes back well before the others go. */
#pragma once

#include "runner/run.h"
#include "slurm/reservations.h"

/* Whether the plan begins with such a reboot, or with maintenance that would take it along. */
bool sg_may_have_to_go_first(struct sg_run *run);

bool sg_order_needs_first_node(struct slurmguard *guard, const struct sg_entry *entry,
                               const struct sg_reservations *list);

/* Of nodes that have taken a slot at once, each finds the same one to be the first. */
bool sg_awaits_no_first_node(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_wait *wait);
/* While that node has failed or is gone, a gap would be of no use. */
bool sg_has_no_stuck_first_node(struct sg_run *run, const struct sg_entry *entry,
                                const struct sg_reservations *list, struct sg_wait *wait);
