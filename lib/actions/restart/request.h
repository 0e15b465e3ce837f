/* Requesting restarts. */
#pragma once

#include "runner/needs.h"

/* Files a restart, unless none is needed. `line` says what became of it. */
enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *name, bool if_stale,
                                          const char *origin, const char **line);

/* For each guarded unit that is stale. */
void sg_scan_units(struct slurmguard *guard, struct sg_scan *scan);
