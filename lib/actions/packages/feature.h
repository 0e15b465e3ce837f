/* The parts of the table in feature.c. */
#pragma once

#include "runner/feature.h"

/* action.c */
bool sg_cure_by_going_back(struct sg_run *run, struct sg_wait *wait);

void sg_scan_packages(struct slurmguard *guard, struct sg_scan *scan);
void sg_check_packages(struct sg_checkup *checkup);

/* `guarded` are the installed packages that are guarded. */
void sg_check_apt(struct sg_checkup *checkup, const struct sg_names *guarded);
