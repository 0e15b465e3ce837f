/* Whether this host needs a reboot, whether it would come back from one, and ordering one. */
#pragma once

#include "config/settings.h"
#include "runner/feature.h"
#include "slurm/protocol.h"
#include "slurm/role.h"
#include "slurm/slurmd.h"

/*
 * Asks `program` or, if that is "", the system; an upgrade of ours and a replaced module are
 * reasons with either. `reason` is "" if no reboot is needed. If there are several reasons, a ";"
 * separates them.
 */
bool sg_find_reboot_reason(struct slurmguard *guard, const char *program, const char **reason,
                           struct sg_error *error);

/*
 * `what` is "" if dpkg or rpm has finished, and the kernel that would boot has the modules that are
 * loaded now. False if that cannot be told, as during an upgrade.
 */
bool sg_find_what_is_unfinished(struct slurmguard *guard, const char **what,
                                struct sg_error *error);

/* What would keep a reboot from being made, or the node from opening after it. */
enum sg_reboot_fault {
    SG_NO_REBOOT_PROGRAM,
    SG_SHORT_RESUME_TIMEOUT,
    SG_NO_SCONTROL,
    SG_REBOOT_FAULT_COUNT
};

bool sg_has_reboot_fault(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         enum sg_reboot_fault fault, struct sg_error *cause);
/* True if the node has none of these faults. */
bool sg_preflight_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         struct sg_error *error);

/* Not while the site has set it down. */
bool sg_may_reboot_node(const struct sg_node *node, struct sg_error *error);

/*
 * Whether a reboot would follow an upgrade that needs one: it is requested, or an automatic one
 * would not have to wait. The error can follow "it waits for a reboot: ".
 */
bool sg_reboot_can_follow(struct slurmguard *guard, bool is_asked, struct sg_error *error);

/* libslurm has no public call for it. A failure leaves open whether Slurm has the order. */
bool sg_order_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     struct sg_error *error);

/* need.c: finding out that a reboot is needed, and requesting it. */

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

/* drain.c: STATE_DIR/drain has the site's drain of a node that we reboot. Slurm appends to its
 * reason, and before 23.11.6 drops it if the reboot times out. */

/* Just before the order. `rules` has the ResumeTimeout that counts. */
bool sg_remember_drain(struct slurmguard *guard, const struct sg_node *node,
                       const struct sg_reboot_rules *rules, struct sg_error *error);

/* Once Slurm is done with the reboot, this puts back the site's drain and reason. */
bool sg_restore_drain(struct slurmguard *guard, const struct sg_address *address,
                      struct sg_error *error);
