#pragma once

#include "config/settings.h"

/* The units that the scan looks at now. After a failure the list has what was found. */
bool sg_units_to_scan(struct slurmguard *guard, const struct sg_settings *settings,
                      struct sg_names *units, struct sg_error *error);
