/* Enabling and stopping the units of slurmguard itself. */
#pragma once

#include "base/context.h"

/* `link` is where the unit is enabled. */
struct sg_our_unit {
    const char *name, *link, *file;
};
extern const struct sg_our_unit sg_path_unit, sg_timer_unit;
/* Whether `enable` was run, and `disable` not since. */
bool sg_is_enabled(void);
bool sg_our_unit_enable(struct slurmguard *guard, const struct sg_our_unit *unit,
                        struct sg_error *error);
bool sg_our_unit_disable(struct slurmguard *guard, const struct sg_our_unit *unit,
                         struct sg_error *error);
bool sg_our_unit_stop(struct slurmguard *guard, const char *name, struct sg_error *error);
