/* Which guarded units are stale. */
#pragma once

#include "config/settings.h"

struct sg_stale_report {
    /* Each running unit that could be looked at. One that is not stale has no files. */
    struct SG_LIST_OF(struct slurmguard_stale) units;
    const char *error; /* why some could not, or NULL */
};

struct sg_stale_report sg_gather_staleness(struct slurmguard *guard,
                                           const struct sg_settings *settings);
