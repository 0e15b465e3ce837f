/* Reboots, when the system needs one or an administrator asks. */
#include "actions/reboot/reboot.h"

static void add_to_status(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct sg_needs needs = sg_stored_needs(guard);

    for (size_t i = 0; i < status->pending_count; i++)
        if (sg_equal(status->pending[i]->unit, SG_REBOOT_NAME))
            return;
    SG_EACH (need, &needs) {
        if (!need->is_certain || !sg_equal(need->name, SG_REBOOT_NAME))
            continue;

        const char *why_not = sg_why_no_reboot(guard, need->has_come_back);

        status->needed_reboot = sg_line(guard, sg_text(guard, "%s, but %s", need->why,
                                                       why_not ? why_not : "none is requested"));
    }
}

/* The question comes up after each task and upgrade, and without an answer the node stays closed.
 */
static bool review_closing(struct sg_run *run, const struct sg_draft *draft,
                           const struct sg_entry *entry, struct sg_wait *wait)
{
    (void)draft;
    if (entry->kind == SG_REBOOT || !run->settings->maintenance.reboots)
        return true;

    struct sg_reboot_need need = sg_find_reboot_need(run->guard);

    return need.state != SG_REBOOT_UNKNOWN || sg_wait_for(wait, SG_PREFLIGHT, "%s", need.why);
}

const struct sg_feature sg_reboot_feature = {
    .review_closing = review_closing,
    .scan = sg_scan_reboot,
    .request_owed = sg_request_owed_reboot,
    .add_to_status = add_to_status,
    .check = sg_check_reboots,
};
