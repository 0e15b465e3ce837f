/* Keeping the metrics file and the node's Comment current. Only the runner writes the Comment. */
#pragma once

#include "config/settings.h"

/* For the runner, after its steps. A failure goes to the journal, and stops nothing. */
void sg_publish(struct slurmguard *guard, bool is_last_time);

/* Whether the runner has a Comment to keep current, or one to clear. */
bool sg_has_comment(struct slurmguard *guard, const struct sg_settings *settings);
/* Likewise, and has the runner compare it with the controller's again. */
bool sg_recheck_comment(struct slurmguard *guard);

/* Clears our Comment, if there can be one, or tells the listener how to. No runner may be left. */
void sg_withdraw_comment(struct slurmguard *guard);
