#pragma once

#include "base/context.h"

/* As slurmguard_status(), but in the pool, and without what is slow to find out. */
struct slurmguard_status *sg_gather_status(struct slurmguard *guard, struct sg_error *error);
