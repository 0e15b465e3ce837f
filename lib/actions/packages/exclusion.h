/* Keeping the guarded packages out of automatic updates. That depends on what is installed and
 * runs. */
#pragma once

#include "config/settings.h"

bool sg_apply_exclusion(struct slurmguard *guard, bool is_sandboxed, struct sg_error *error);
