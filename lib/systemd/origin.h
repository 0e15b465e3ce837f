/* systemd merges a unit's files and does not say which gave a setting, so we read them again. */
#pragma once

#include "systemd/unit.h"

/* The last of the unit's file, drop-ins and environment files with a line that matches, or NULL. */
const char *sg_find_line(struct slurmguard *guard, const struct sg_unit *unit, const char *pattern);
/* Likewise, or else its own file. */
const char *sg_find_origin(struct slurmguard *guard, const struct sg_unit *unit,
                           const char *pattern);
