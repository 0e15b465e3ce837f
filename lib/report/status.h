#pragma once

#include "base/context.h"

/* As slurmguard_status(), but in the pool. */
struct slurmguard_status *sg_gather_status(struct slurmguard *guard, struct sg_error *error);
