/* Telling the runner that it has something to do. */
#pragma once

#include "base/context.h"

/* Has the runner look again now, and rewrite the metrics. False if slurmguard.path is off. */
bool sg_wake_runner(struct slurmguard *guard);
/* The same, but it starts no runner unless there is a metrics file or a Comment to update. */
void sg_refresh_runner(struct slurmguard *guard);

/* For a new request: wakes the runner, and journals the line that it returns. */
const char *sg_confirm_request(struct slurmguard *guard, const char *name, const char *what);

/* It exists while the node's Comment may be ours, also after a reboot or a change of the setting.
 */
#define SG_COMMENT_MARK "published"
bool sg_may_have_comment(struct slurmguard *guard);

/* Whether the runner has a Comment to keep current, or one to clear. */
bool sg_has_comment(struct slurmguard *guard);
