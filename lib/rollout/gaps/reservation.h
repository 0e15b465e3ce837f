/* A waiting node's gap on the controller. */
#pragma once

#include "rollout/gaps/rule.h"
#include "runner/run.h"
#include "slurm/reservations.h"

/* "Done" unless a hold, the site's reservations or failed nodes make a gap useless. */
enum sg_answer sg_check_gap(struct sg_run *run, const struct sg_reservations *list,
                            bool is_for_maintenance, struct sg_error *error);

bool sg_is_in_begun_gap(const struct sg_reservations *list);

/*
 * Puts the node into the gap of that span, and out of any other. One that has begun may stay, and
 * `span` then receives its end. Unless it is `over_jobs`, "busy" if a job may reach into it.
 */
enum sg_answer sg_move_to_gap(struct slurmguard *guard, const struct sg_reservations *list,
                              struct sg_span *span, bool is_shared, bool over_jobs,
                              struct sg_error *error);

/* All but the one of that name. */
enum sg_answer sg_leave_gaps(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *kept, struct sg_error *error);
