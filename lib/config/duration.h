#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* What "infinity" gives, and the longest duration: 100 years, so that sums do not overflow. */
#define SG_DURATION_ENDLESS (36525 * SG_DAY)

/*
 * Parses a time span as systemd writes it ("90m", "1.5h", "2d 12h", "infinity") or as Slurm does
 * ("30:00", "24:00:00", "1-12", "UNLIMITED"). A bare number is seconds, as in systemd.
 */
bool sg_duration_parse(const char *text, sg_usec *duration);

#define SG_DURATION_HINT                                                                           \
    "a duration such as 90m, 7d, 24:00:00 or 1-12:00:00 (one notation; write M as min or month)"
