/* Reporting outcomes. Each is removed from the stored plan first, so none is reported twice. */
#pragma once

#include "runner/run.h"

/* Removes from the plan the outcomes that are to be reported after a step in `phase`. */
struct sg_actions sg_take_news(struct sg_run *run, enum sg_phase phase, const struct sg_wait *wait);
/* Reports them, and ends the requests that they fulfil. */
void sg_report_news(struct sg_run *run, const struct sg_actions *news);
