/* The one answer to what a request waits for. The runner acts on it, and every report shows it. */
#pragma once

#include "runner/obstacle.h"
#include "state/progress.h"
#include "state/requests.h"
#include "witness/witness.h"

/* A request in the queue. */
struct sg_entry {
    struct sg_request request;
    enum sg_action_kind kind;
    bool is_owed;          /* maintenance has made it necessary, and the node stays closed for it */
    sg_obstacle_set skips; /* what does not stop it */

    /* An order may set these. */
    bool is_ordered;  /* and nobody has typed the request on the node */
    int64_t by;       /* when it must be done, by the wall clock; 0 if only the settings say */
    int64_t begin_by; /* so that all nodes can take their turns by then; 0 likewise */
    sg_usec soak;     /* of its trial; 0 if only the settings say */

    /* What its action or a rule has found, which only the runner can look for. */
    struct sg_wait own;
    int64_t own_ends_at; /* by the wall clock; 0 if nobody can say */
    bool is_proven;      /* another node has tried this update */
    bool is_untried;     /* it needs a trial, and has not passed one */

    /*
     * When its work must begin, by the settings or an order, whatever the window says. It is 0 if
     * neither says, or if an idle node would not let it begin. The gaps set it in `while_waiting`.
     */
    int64_t deadline;

    struct sg_wait wait; /* the answer; clear if it may begin */
};

/* By the rank of their kinds, and tasks as they were filed. */
struct sg_queue SG_LIST_OF(struct sg_entry);

/* These stop new work, but not the reboot and the restarts that complete it. */
#define SG_OWED_SKIPS (SG_ONLY(SG_BAD_CONFIG) | SG_ONLY(SG_HOLD) | SG_ONLY(SG_WINDOW))

struct sg_entry sg_entry_of(struct slurmguard *guard, const struct sg_request *request,
                            const struct sg_progress *progress);

/* Sets `entry->wait` by asking each rule in turn. It changes nothing, and needs no controller. */
void sg_find_wait(struct slurmguard *guard, struct sg_entry *entry);

/* The same for anyone but the runner, with what the runner has last noted of the request. */
struct sg_wait sg_wait_of(struct slurmguard *guard, const struct sg_request *request,
                          const struct sg_progress *progress);

/* The rules that the gate asks again. Each returns true, or fills `wait`. */
bool sg_features_allow(struct slurmguard *guard, sg_obstacle_set skips, struct sg_wait *wait);
bool sg_shows_no_work(const struct sg_report *work, struct sg_wait *wait);
bool sg_has_no_upgrade(struct sg_wait *wait);
