/* The program that knows apt, under the real actions/packages/packages.c. */
#include "actions/packages/packages.h"

#include "node.h"

static struct maintenance *const packages = &node.maintenance[PACKAGES];

void publish_an_update(void)
{
    if (!node.has_packages)
        return;
    node.has_update = true;
    request_maintenance(packages, true);
}

int look_for_updates(void)
{
    return strikes(MIRROR_DOWN, EVERYTHING) ? SG_PACKAGES_NOT_NOW
           : node.has_update                ? 0
                                            : SG_PACKAGES_NOTHING;
}

int begin_download(void)
{
    int status = look_for_updates();

    node.has_downloaded |= status == 0;
    return status;
}

int begin_install(void)
{
    promise(packages->is_requested, "upgraded packages unasked");
    promise(!packages->has_failed, "repeated an upgrade of packages that had failed");
    promise(node.has_downloaded, "closed the node for a download");
    begin_maintenance(packages);
    if (strikes(DPKG_BUSY, EVERYTHING))
        return SG_PACKAGES_NOT_NOW;
    if (!node.has_update)
        return SG_PACKAGES_NOTHING;
    return node.events_left ? (const int[]){0, 0, 0, 0, 1, SG_TIMED_OUT}[dice(6)] : 0;
}

void end_install(void)
{
    node.has_update = packages->is_owed;
    if (dice(2))
        leave_units_stale();
    if (dice(2))
        node.reboot_need = ++node.reboot_needs;
}
