/* Finding out that a restart or a reboot is needed, and requesting it. */
#pragma once

#include "config/settings.h"

enum sg_reboot_need {
    SG_NO_REBOOT,
    SG_REBOOT_NEEDED,
    SG_REBOOT_WAS_IN_VAIN, /* each reason for it was there before the last boot too */
    SG_REBOOT_UNKNOWN,
};

/* Changes nothing. `why` says why a reboot is needed, or why that is not known. */
enum sg_reboot_need sg_find_reboot_need(struct slurmguard *guard,
                                        const struct sg_settings *settings, struct sg_error *why);

/* For reboot = needed. `outcome` says what it did or did not do, and why. False on a fault. */
bool sg_request_needed_reboot(struct slurmguard *guard, const struct sg_settings *settings,
                              struct sg_error *outcome);

/*
 * After maintenance: requests a reboot if one is needed, and a restart of each stale unit. It adds
 * those to `owed`, and a reboot that was requested before. False if it may have missed one.
 */
bool sg_request_what_is_needed(struct slurmguard *guard, const struct sg_settings *settings,
                               struct sg_names *owed, struct sg_error *error);
