/* What keeps a node from being current with no request to show for it. It is slow to find out. */
#pragma once

#include "actions/reboot/need.h"

/* RUN_DIR/findings, so a boot ends them. Text is "" where there is none. */
struct sg_findings {
    int64_t time;
    bool has_upgrade; /* of guarded packages, or that cannot be ruled out */
    enum sg_reboot_need need;
    const char *reboot;          /* why one is needed */
    const char *updates_stopped; /* why updates do not reach the node */
};

/* For the scan, which has just asked for upgrades. It looks only if the settings need that. */
void sg_findings_renew(struct slurmguard *guard, const struct sg_settings *settings,
                       bool has_upgrade);

/* For a node with no request. It looks again unless the stored findings still hold. */
struct sg_findings sg_findings_update(struct slurmguard *guard, const struct sg_settings *settings);

/* As they were last stored; empty if they were not. */
struct sg_findings sg_findings_load(struct slurmguard *guard);

/* Why the reboot that they call for is not requested, in words that name no package. */
const char *sg_why_no_reboot(struct slurmguard *guard, const struct sg_settings *settings,
                             const struct sg_findings *findings);
