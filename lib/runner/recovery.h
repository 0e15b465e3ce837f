#pragma once

#include "runner/run.h"

/* Replaces a damaged progress file with a plan to verify slurmd and open the node. */
bool sg_recover_progress(struct sg_run *run, struct sg_wait *wait);
