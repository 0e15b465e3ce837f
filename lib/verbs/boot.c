/* boot: before slurmd starts, close a node that is not verified, or on which an upgrade waits. */
#include "config/settings.h"
#include "runner/feature.h"
#include "runner/fence_watch.h"
#include "runner/leftovers.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/requests.h"

/* The request for an upgrade, if that is likely to begin at once; or NULL. */
static const struct sg_request *find_due_upgrade(struct slurmguard *guard,
                                                 const struct sg_progress *progress)
{
    const struct sg_request *request = sg_load_request(guard, SG_PACKAGES_NAME);

    if (!request || !sg_settings(guard)->fence ||
        SG_ONLY(sg_wait_of(guard, request, progress).obstacle) & SG_OWED_SKIPS)
        return NULL;
    SG_EACH_FEATURE (feature, expects)
        if (!(*feature)->expects(guard, request))
            return NULL;
    return request;
}

/* A node that was away for long has lost its fence, and the runner may come after the first job. */
static enum slurmguard_result close_again(struct slurmguard *guard,
                                          const struct sg_progress *progress)
{
    struct sg_slurmd slurmd;
    struct sg_error error;

    /* Once slurmd runs, the runner has to learn of the loss. */
    if (progress->phase < SG_ACTING || progress->phase > SG_FAILED ||
        (sg_slurmd_describe(guard, NULL, &slurmd, NULL) && slurmd.pid))
        return sg_end_call(guard, SLURMGUARD_OK, "the fence is left to the runner");
    if (sg_renew_fence(guard, progress, &(struct sg_fence_watch){0}, true, false, &error) !=
        SG_ANSWER_DONE)
        return sg_end_call(guard, SLURMGUARD_REFUSED, "the fence is not renewed: %s", error.text);
    return sg_end_call(guard, SLURMGUARD_OK, "the node stays closed until it is verified");
}

/* Only if the rules would let the runner close it too. */
static bool close_for_upgrade(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_entry *upgrade, struct sg_error *error)
{
    struct sg_run run = {
        .guard = guard,
        .settings = sg_settings(guard),
        .progress = {.phase = SG_CLOSING, .address = *address, .fence.length = SG_BOOT_FENCE}};
    struct sg_reservations list;
    struct sg_wait wait = {0};

    if (sg_list_for_fence(guard, &run.progress, &run.fence, &list, error) != SG_ANSWER_DONE)
        return false;
    SG_EACH_FEATURE (feature, review_fence)
        if (!(*feature)->review_fence(&run, upgrade, &list, &wait))
            return sg_fail(error, "%s", wait.cause.text);
    return sg_renew_listed_fence(guard, &run.progress, &run.fence, &list, false, true, error) ==
           SG_ANSWER_DONE;
}

enum slurmguard_result slurmguard_boot(struct slurmguard *guard)
{
    struct sg_progress progress;
    struct sg_slurmd slurmd;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!sg_progress_load(guard, &progress, &error))
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", error.text);
    if (progress.fence.may_exist)
        return close_again(guard, &progress);

    const struct sg_request *request = find_due_upgrade(guard, &progress);

    if (!request)
        return sg_end_call(guard, SLURMGUARD_OK, "the node is not closed: no upgrade can begin");
    if (!sg_slurmd_describe(guard, NULL, &slurmd, &error))
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "the node is not closed: %s", error.text);
    if (slurmd.pid)
        return sg_end_call(guard, SLURMGUARD_OK, "the node is not closed: slurmd runs already");

    struct sg_entry upgrade = sg_entry_of(guard, request, &progress);

    if (!sg_slurmd_locate(guard, &slurmd, &error) ||
        !close_for_upgrade(guard, &slurmd.address, &upgrade, &error))
        return sg_end_call(guard, SLURMGUARD_REFUSED, "the node is not closed: %s", error.text);
    return sg_end_call(guard, SLURMGUARD_OK,
                       "the node is closed for %u minutes, so that the upgrade can begin",
                       (unsigned)(SG_BOOT_FENCE / SG_MINUTE));
}
