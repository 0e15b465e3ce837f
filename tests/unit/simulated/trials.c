/* The simulated node is alone, and has no soak. tests/node/cluster/trials.sh has several. */
#include "rollout/trials/admission.h"
#include "rollout/trials/own.h"

#include "node.h"

bool sg_trials_allow(struct slurmguard *guard, const struct sg_settings *settings,
                     const struct sg_progress *progress, const char *name,
                     enum sg_nearness nearness, struct sg_wait *wait)
{
    return true;
}

bool sg_has_passed_trial(struct slurmguard *guard, const struct sg_settings *settings,
                         const char *name)
{
    return false;
}

bool sg_keeps_download(struct slurmguard *guard, const struct sg_settings *settings)
{
    return false;
}

bool sg_follow_trials(struct slurmguard *guard, const struct sg_progress *progress,
                      struct sg_error *error)
{
    return true;
}

bool sg_tend_trials(struct slurmguard *guard, const struct sg_settings *settings,
                    const struct sg_progress *progress, struct sg_wait *wait)
{
    return false;
}

int64_t sg_expected_pass(struct slurmguard *guard, const struct sg_settings *settings,
                         const char *name)
{
    return 0;
}
