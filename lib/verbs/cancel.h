#pragma once

#include "base/context.h"

/*
 * Ends every request, gives up an unfinished restart and removes this node's reservations, for
 * `disable`. A restart that systemd is still making keeps its fence.
 */
bool sg_cancel_all(struct slurmguard *guard, struct sg_error *error);
