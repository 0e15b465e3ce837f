/* Reboots, when the system needs one or an administrator asks. */
#include "actions/reboot/need.h"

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

const struct sg_feature sg_reboot_feature = {
    .scan = sg_scan_reboot,
    .request_owed = sg_request_owed_reboot,
    .add_to_status = add_to_status,
    .check = sg_check_reboots,
};
