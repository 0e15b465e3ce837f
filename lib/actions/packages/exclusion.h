/* Keeping the guarded packages out of automatic updates. That depends on what is installed and
 * runs. */
#pragma once

#include "config/settings.h"

/* While slurmguard is disabled, these guard nothing. */
const struct sg_settings *sg_settings_in_force(struct slurmguard *guard);

bool sg_apply_exclusion(struct slurmguard *guard, bool is_sandboxed, struct sg_error *error);
