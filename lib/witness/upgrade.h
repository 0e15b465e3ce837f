#pragma once

#include "base/context.h"

/*
 * Whether packages are being changed, or services restarted after that. If so the message says who
 * is at it, and `pid` is that process or 0. A lock that cannot be queried counts as held.
 */
bool sg_upgrade_under_way(pid_t *pid, struct sg_error *error);
