/* What the files of this feature give to each other, and to the commands. */
#pragma once

#include "base/names.h"
#include "config/settings.h"
#include "runner/feature.h"
#include "runner/run.h"

/* feature.c: the parts of the table in feature.c. */

/* action.c */
bool sg_cure_by_going_back(struct sg_run *run, struct sg_wait *wait);

void sg_scan_packages(struct slurmguard *guard, struct sg_scan *scan);
void sg_check_packages(struct sg_checkup *checkup);

/* `guarded` are the installed packages that are guarded. */
void sg_check_apt(struct sg_checkup *checkup, const struct sg_names *guarded);

/* exclusion.c: keeping the guarded packages out of automatic updates. That depends on what is
 * installed and runs. */

bool sg_apply_exclusion(struct slurmguard *guard, bool is_sandboxed, struct sg_error *error);

/* request.c: request --packages. */

/*
 * Files the upgrade to `given`, which are NAME or NAME=VERSION; with none, that of all packages.
 * `what` then names it for a sentence. Unless the result is OK, nothing has changed.
 */
enum slurmguard_result sg_request_packages(struct slurmguard *guard, const char *const *given,
                                           const char **what, struct sg_error *error);

/* For a sentence: those of the "NAME=VERSION" that are no removal. */
const char *sg_name_versions(struct slurmguard *guard, const struct sg_names *versions);

/* way_back.c: what sets going back from a rejected version apart from any other upgrade. */

/*
 * On a node that has failed, plans the way back if that undoes what has failed. `request` has its
 * download. It has no preflight, as it may be what mends slurmd.
 */
bool sg_plan_way_back(struct sg_run *run, const struct sg_request *request);

/* After an installation that has succeeded: if it went back, requests the reboot that it needs. */
bool sg_finish_way_back(struct sg_run *run, struct sg_error *error);
