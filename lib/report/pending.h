#pragma once

#include "config/settings.h"

/* Fills in what is pending and what it waits for, from the rest of `status`. */
bool sg_gather_pending(struct slurmguard *guard, const struct sg_settings *settings,
                       struct slurmguard_status *status, struct sg_error *error);
