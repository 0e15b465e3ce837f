/* The check at the end of a soak. It runs beside jobs. */
#pragma once

#include "config/settings.h"
#include "rollout/trials/files.h"
#include "state/progress.h"

/* "Well" if the trial has passed, and "broken" if it has failed. Otherwise, ask again. */
enum sg_condition sg_check_trial(struct slurmguard *guard, const struct sg_settings *settings,
                                 const struct sg_progress *progress, struct sg_own_trial *trial,
                                 struct sg_error *cause);
/* Stops soak_check, and forgets how it has ended. */
void sg_end_check(struct slurmguard *guard, const struct sg_own_trial *trial);
