#pragma once

#include "base/context.h"

/* Files an unconditional restart, as `request` does. `line` says what became of it. */
enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *unit,
                                          const char *origin, const char **line);
