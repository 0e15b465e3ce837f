/* boot: a long job must not take a node on which an upgrade was waiting for just such a moment. */
#include "config/settings.h"
#include "host/controller.h"
#include "host/slurmd.h"
#include "state/requests.h"
#include "state/store.h"
#include "state/trials.h"

/* The runner removes it with its own fence. If the runner cannot begin, it expires. */
#define HEAD_START (5 * SG_MINUTE)

static bool may_upgrade_now(struct slurmguard *guard)
{
    struct sg_settings settings;
    struct sg_requests requests;
    struct sg_progress progress;
    int64_t now = sg_wall_seconds();
    enum sg_trial_verdict trial = sg_seen_trial_load(guard, SG_PACKAGES_NAME).verdict;

    /* A fence that outlived the boot is the runner's. */
    return sg_settings_load(guard, &settings, NULL) && settings.fence &&
           (!settings.maintenance.has_trials || trial <= SG_NEEDS_TRIAL ||
            trial == SG_HAS_PASSED) &&
           settings.maintenance.packages.count && sg_window_next(&settings.window, now) == now &&
           !sg_hold_load(guard, &(struct sg_hold){0}) && sg_requests_list(guard, &requests, NULL) &&
           sg_find_request(&requests, SG_PACKAGES_NAME) &&
           sg_progress_load(guard, &progress, NULL) && !progress.fence.may_exist;
}

enum slurmguard_result slurmguard_boot(struct slurmguard *guard)
{
    struct sg_slurmd slurmd;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!may_upgrade_now(guard))
        return sg_end_call(guard, SLURMGUARD_OK, "the node is not closed: no upgrade can begin");
    if (!sg_slurmd_describe(guard, NULL, &slurmd, &error))
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "the node is not closed: %s", error.text);
    if (slurmd.pid)
        return sg_end_call(guard, SLURMGUARD_OK, "the node is not closed: slurmd runs already");
    if (!sg_slurmd_locate(guard, &slurmd, &error) ||
        sg_raise_fence(guard, &slurmd.address,
                       &(struct sg_fence_order){.seconds = HEAD_START / SG_SEC, .obeys_hold = true},
                       &(struct sg_fence_report){0}, &error) != SG_ANSWER_DONE)
        return sg_end_call(guard, SLURMGUARD_REFUSED, "the node is not closed: %s", error.text);
    return sg_end_call(guard, SLURMGUARD_OK,
                       "the node is closed for %u minutes, so that the upgrade can begin",
                       (unsigned)(HEAD_START / SG_MINUTE));
}
