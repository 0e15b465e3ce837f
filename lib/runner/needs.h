/* What keeps the node from being current, as the features find it. That is slow, so it is stored.
 */
#pragma once

#include "base/names.h"

struct sg_need {
    const char *name;    /* of the request that would meet it */
    const char *why;     /* for root */
    const char *summary; /* for the Comment, which every user can read */
    bool is_certain;
    bool has_come_back; /* the last action for it did not help */
};

struct sg_needs SG_LIST_OF(struct sg_need);

struct sg_scan {
    enum {
        SG_SCAN_LOOKS,
        SG_SCAN_TELLS,    /* the listener what it would request */
        SG_SCAN_REQUESTS, /* and tells the listener what it did */
    } mode;
    const struct sg_reservations *list; /* the controller's, if it requests and has that; or NULL */
    struct sg_needs needs;
    enum slurmguard_result result; /* of the first that has failed, or cannot tell */
    struct sg_error fault;
};

/* Has each feature scan the node. Unless it only tells, it stores the needs. */
void sg_scan_node(struct slurmguard *guard, struct sg_scan *scan);

/* For a feature. Trouble with one thing must not keep the others unpatched, so the scan goes on. */
void sg_note_scan_fault(struct sg_scan *scan, enum slurmguard_result result, const char *fault);

/* As they were last stored. A boot ends them. */
struct sg_needs sg_stored_needs(struct slurmguard *guard);

/* For a node with no request. It looks again unless the stored ones still hold. */
struct sg_needs sg_current_needs(struct slurmguard *guard);
