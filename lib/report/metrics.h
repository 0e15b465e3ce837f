#pragma once

#include "base/context.h"

/* Rewrites metrics_file, if one is set. A failure goes to the journal, and stops nothing. */
bool sg_metrics_rewrite(struct slurmguard *guard, struct sg_error *error);
