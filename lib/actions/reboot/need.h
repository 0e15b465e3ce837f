/* Finding out that a reboot is needed, and requesting it. */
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

/* With reboot = needed, why that answer leads to no request; NULL if it leads to one. */
const char *sg_reboot_refusal(struct slurmguard *guard, enum sg_reboot_need need, const char *why);

/* For reboot = needed. `outcome` says what it did or did not do, and why. False on a fault. */
bool sg_request_needed_reboot(struct slurmguard *guard, const struct sg_settings *settings,
                              struct sg_error *outcome);

/* Its last step, for a need that is known. */
bool sg_request_reboot_for(struct slurmguard *guard, const char *reason, struct sg_error *outcome);
