/* Going on without the progress file: it is damaged, or the node has booted a fresh image. */
#pragma once

#include "runner/run.h"
#include "slurm/reservations.h"

/* Replaces a damaged progress file with a plan to verify slurmd and open the node. */
bool sg_recover_progress(struct sg_run *run, struct sg_wait *wait);

/*
 * Has the runner verify the node, if `list` has a fence or slot of its own that it has no record
 * of. False if that is needed and has not been arranged: these must then stay.
 */
bool sg_adopt_fence(struct slurmguard *guard, const struct sg_reservations *list,
                    struct sg_error *error);

/* RUN_DIR/fresh-boot: what led to the last reboot, if that has cost the node its stored files. */
struct sg_fresh_boot {
    struct sg_names upgraded; /* "PACKAGE VERSION" */
    const char *reason;       /* of an automatic reboot; or "" */
};

bool sg_load_fresh_boot(struct slurmguard *guard, struct sg_fresh_boot *fresh);
/* Before a reboot: leaves that and the node's drain on the controller, until it opens. */
bool sg_prepare_for_fresh_boot(struct sg_run *run, const struct sg_node *node, const char *reason,
                               struct sg_error *error);

/* When systemd started, by the monotonic clock. That is not 0 in a container. */
sg_usec sg_booted_at(struct slurmguard *guard);
/* The same clock's time for one of the controller's; 0 if it had not begun then. */
sg_usec sg_own_time_of(const struct sg_reservations *list, int64_t time);

/* poll.c: the node's regular look at the controller, which takes one request if there is nothing to
 * do. */

/*
 * Has a fence that the node has no record of verified, and shows the list to each feature. With
 * `tidies` it also lifts what is left over. Returns the list, or NULL if any of that failed.
 */
const struct sg_reservations *sg_poll(struct slurmguard *guard, bool tidies,
                                      struct sg_error *error);
