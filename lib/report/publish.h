/* Keeping the metrics file and the node's Comment current. Only the runner writes the Comment. */
#pragma once

#include "config/settings.h"

/* For the runner, after its steps. A failure goes to the journal, and stops nothing. */
void sg_publish(struct slurmguard *guard, bool is_last_time);

/* Has the runner compare the Comment with the controller's again. False if it has none. */
bool sg_recheck_comment(struct slurmguard *guard);

/* Clears our Comment, if there can be one, or tells the listener how to. No runner may be left. */
void sg_withdraw_comment(struct slurmguard *guard);
