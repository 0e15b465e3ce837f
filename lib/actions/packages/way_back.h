/* What sets going back from a rejected version apart from any other upgrade. */
#pragma once

#include "runner/run.h"

/*
 * On a node that has failed, plans the way back if that undoes what has failed. `request` has its
 * download. It has no preflight, as it may be what mends slurmd.
 */
bool sg_plan_way_back(struct sg_run *run, const struct sg_request *request);

/* After an installation that has succeeded: if it went back, requests the reboot that it needs. */
bool sg_finish_way_back(struct sg_run *run, struct sg_error *error);
