/* A waiting node's gap on the controller. */
#pragma once

#include "runner/checkup.h"
#include "runner/run.h"

/* Makes or moves it. */
enum sg_answer sg_reserve_gap(struct sg_run *run, const struct sg_gap_plan *plan,
                              struct sg_error *error);

/* doctor.c */
void sg_check_deadline(struct sg_checkup *checkup);
