#pragma once

#include "config/settings.h"

/* Rewrites metrics_file, if one is set. A failure goes to the journal, and stops nothing. */
bool sg_metrics_rewrite(struct slurmguard *guard, const struct sg_settings *settings);

/* Has the runner rewrite it, for commands that have given up the right to write there. */
void sg_metrics_refresh(struct slurmguard *guard);
