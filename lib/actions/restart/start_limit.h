/*
 * Staying within a unit's StartLimitBurst= and StartLimitIntervalSec=. systemd does not show its
 * count, and leaves the unit down when a restart exceeds it. So we keep a count of our own, and
 * clear systemd's, to which others may have added.
 */
#pragma once

#include "systemd/unit.h"

/* When the unit can next be started; 0 if it can now. */
sg_usec sg_next_start_at(struct slurmguard *guard, const struct sg_unit *unit);
/* Before each start; those of one plan count as one. False if systemd's count was not cleared. */
bool sg_count_start(struct slurmguard *guard, const struct sg_unit *unit, bool is_first,
                    struct sg_error *error);
