/* Guarded packages: kept out of automatic updates, and upgraded on an idle and closed node. */
#include "actions/packages/feature.h"

#include "actions/packages/apt.h"
#include "actions/packages/download.h"
#include "base/file.h"
#include "slurm/role.h"

static bool expects(struct slurmguard *guard, const struct sg_request *request)
{
    return sg_kind_of(request->name) != SG_PACKAGES ||
           (sg_may_upgrade(guard, sg_settings(guard)) && !sg_download_was_refused());
}

/* A new kernel may need the new driver. But a node that has failed does not wait for an upgrade. */
static bool lets_reboot_go_first(struct sg_run *run, const struct sg_draft *draft,
                                 const struct sg_entry *entry, struct sg_wait *wait)
{
    (void)draft;
    if (entry->kind != SG_REBOOT || !entry->request.if_stale || run->progress.phase == SG_FAILED)
        return true;

    struct sg_versions downloaded = sg_last_download(run->guard).planned;
    struct sg_wait bar = {0};

    /* A version that has failed is not coming. */
    if (sg_is_any_barred(run->guard, &downloaded, &bar) && sg_obstacles[bar.obstacle].is_fault)
        return true;

    struct sg_packages_answer updates = sg_find_updates(run->guard, run->settings);

    /*
     * A refusal may last for good. A newer version needs its own trial, and the one that is
     * installed needs its reboot.
     */
    return updates.status == SG_PACKAGES_NOTHING || updates.status == SG_PACKAGES_REFUSED ||
           (updates.status == 0 && run->settings->maintenance.has_trials &&
            sg_find_unfinished(&run->progress.plan, SG_PACKAGES_NAME)) ||
           sg_wait_for(wait, SG_UNFINISHED, "the upgrade of packages goes first: %s", updates.line);
}

static bool apply(struct slurmguard *guard, struct sg_error *error)
{
    const struct sg_settings *settings = sg_settings_in_force(guard);
    bool is_done = sg_apply_exclusion(guard, false, error);

    if (settings->maintenance.intercept && sg_has_apt())
        return sg_link_add(SG_APT_DROP_IN, SG_APT_DROP_IN_FILE, error) && is_done;
    /* A mistake in the file takes no protection away. */
    return (settings->mistake || sg_link_remove(SG_APT_DROP_IN, SG_APT_DROP_IN_FILE, error)) &&
           is_done;
}

const struct sg_feature sg_packages_feature = {
    .expects = expects,
    .review_closing = lets_reboot_go_first,
    .scan = sg_scan_packages,
    .while_failed = sg_cure_by_going_back,
    .check = sg_check_packages,
    .apply = apply,
};
