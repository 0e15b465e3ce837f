/* Telling of outcomes. Each leaves the stored plan before it is told, so none is told twice. */
#pragma once

#include "runner/run.h"

/* Takes from the plan what is to be told after a step in `phase`. */
struct sg_actions sg_take_news(struct sg_run *run, enum sg_phase phase, const struct sg_wait *wait);
/* Tells it, and ends the requests that it meets. */
void sg_report_news(struct sg_run *run, const struct sg_actions *news);
