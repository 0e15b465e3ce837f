/* With [maintenance] soak: whether this node may take an update. */
#pragma once

#include "config/settings.h"
#include "runner/obstacle.h"
#include "state/progress.h"

/* How near the node is to taking it. An update that needs a trial is allowed. */
enum sg_nearness {
    SG_WHILE_WAITING, /* the controller's last answer will do for a while */
    SG_BEFORE_CLOSING,
    SG_BEFORE_EFFECT, /* such an update becomes this node's trial, or is not allowed */
};

/* `name` is that of a request. Without soak, this is true and asks nobody. */
bool sg_trials_allow(struct slurmguard *guard, const struct sg_settings *settings,
                     const struct sg_progress *progress, const char *name,
                     enum sg_nearness nearness, struct sg_wait *wait);

/* As that function last found. False without soak. */
bool sg_has_passed_trial(struct slurmguard *guard, const struct sg_settings *settings,
                         const char *name);

/* When the trial that the request waits for can have passed, by the wall clock. */
int64_t sg_expected_pass(struct slurmguard *guard, const struct sg_settings *settings,
                         const char *name);

/* Whether to stay with the downloaded update. Otherwise newer ones could follow without end. */
bool sg_keeps_download(struct slurmguard *guard, const struct sg_settings *settings);
