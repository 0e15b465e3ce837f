/*
 * A marker is a reservation with no nodes, through which nodes share a fact. Its name makes it
 * unique, and its BurstBuffer field has a record such as this:
 *
 *     slurmguard:v1; state: failed; nodes: n7; since: 2026-03-01T14:00:00Z; update: munge 0.5.16-1
 *
 * A reader ignores fields that it does not know, so a new field needs no new version. The
 * controller has no compare-and-set, so two writers never make different changes to one marker.
 */
#pragma once

#include "slurm/protocol.h"

enum sg_marker_kind {
    SG_HOLD_MARKER,
    SG_RELEASE_MARKER, /* takes nodes out of a hold */
    SG_TRIAL_MARKER,
    SG_REJECTION_MARKER,
    SG_SLOT_MARKER,  /* of [maintenance] max_concurrent */
    SG_POWER_MARKER, /* the node's entry in SuspendExcNodes is ours */
    SG_ORDER_MARKER,
    SG_REPORT_MARKER, /* how an order has ended on some nodes */
    SG_REBOOT_MARKER, /* what the node must know after its reboot, also with no stored files */
    SG_YIELD_MARKER,  /* the node is ready for its jobs to yield */
    SG_MARKER_KINDS,
};

enum sg_marker_state {
    SG_UNMARKED,
    SG_MARKED_BEGUN,
    SG_MARKED_SOAKING, /* the node has been well from `since` on */
    SG_MARKED_PASSED,
    SG_MARKED_FAILED,
    SG_MARKED_ACCEPTED,
    SG_MARKED_REJECTED,
    SG_MARKED_UNKNOWN, /* the record is damaged, or of a later release */
};

extern const char *const sg_marker_states[SG_MARKED_UNKNOWN + 1];

/* What it does not say is 0 or "", or NULL when it is written. */
struct sg_marker {
    /* Its name, and what that says. */
    const char *name;
    enum sg_marker_kind kind;
    const char *key; /* of a slot: its partition, or "" */
    uint64_t number; /* of a slot */

    /* Its record. */
    enum sg_marker_state state;
    const char *nodes; /* a host list, or SG_ALL_NODES */
    int64_t since;
    int64_t due;   /* when a soak is over */
    int64_t until; /* from then on it does not count; 0: never */
    const char *who, *reason;
    struct sg_names updates; /* "PACKAGE VERSION", a kernel's release or a task's name */

    /* Of an order; NULL if it does not say. Its `due` is its deadline. */
    const char *goal, *scope;
    uint64_t soak; /* seconds */

    const char *drain; /* of a reboot: the site's reason, if the node was drained; or NULL */

    bool is_old; /* see marker_1_2.c */
};

struct sg_markers SG_LIST_OF(struct sg_marker);

/* So long the slots and the power marker of a node that is gone stay. */
#define SG_GONE_SECONDS ((int64_t)7 * 24 * 3600)
/* Its reservation begins this late, so it runs no ResvProlog, and its accounting row goes with it.
 */
#define SG_MARKER_AHEAD ((int64_t)3650 * 24 * 3600)

const char *sg_marker_format(struct slurmguard *guard, const struct sg_marker *marker);
/* These fill in the record, and leave the rest. */
void sg_marker_parse(struct slurmguard *guard, const char *text, struct sg_marker *marker);
void sg_marker_from_1_2(struct slurmguard *guard, const struct sg_reservation *reservation,
                        struct sg_marker *marker);
