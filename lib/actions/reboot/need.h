/* Finding out that a reboot is needed, and requesting it. */
#pragma once

#include "runner/feature.h"

struct sg_reboot_need {
    enum {
        SG_NO_REBOOT,
        SG_REBOOT_NEEDED,
        SG_REBOOT_WAS_IN_VAIN, /* each reason for it was there before the last boot too */
        SG_REBOOT_UNKNOWN,
    } state;
    const char *why; /* one is needed, or that is not known */
};

struct sg_reboot_need sg_find_reboot_need(struct slurmguard *guard);

/* The need that the last scan has found, or "". */
const char *sg_noted_reboot_need(struct slurmguard *guard);

/* The one answer to why no reboot is requested by itself, in words for anyone; NULL if one is. */
const char *sg_why_no_reboot(struct slurmguard *guard, bool was_in_vain);

/* For the table in feature.c. */
void sg_scan_reboot(struct slurmguard *guard, struct sg_scan *scan);
bool sg_request_owed_reboot(struct sg_run *run, struct sg_error *error);
void sg_check_reboots(struct sg_checkup *checkup);
