/*
 * The runner's decisions. To follow a request, read in this order:
 *
 *     loop.c     sleeps, and makes a pass whenever something may have changed
 *     pass.c     which requests are left, and whether it is time for them
 *     attempt.c  wait, preflight, fence, look again, restart
 *     verify.c   verify, unfence; also where a killed runner picks up
 *
 * All but loop.c make no system call: they reach the node through host/, state/, report/ and
 * witness/, which the property tests replace with a simulated node.
 */
#pragma once

#include "config/settings.h"
#include "host/preflight.h"
#include "host/stale.h"
#include "report/obstacle.h"
#include "state/requests.h"
#include "state/store.h"

struct sg_wait {
    enum sg_obstacle obstacle;
    char detail[SG_TEXT_MAX];
    pid_t pid; /* whose end may clear it, or 0 */
};

struct sg_run {
    struct slurmguard *guard;
    unsigned flags; /* SLURMGUARD_FORCE, SLURMGUARD_DRY_RUN */
    bool by_hand;   /* `restart`, which no hold pauses */

    /* Read afresh for each pass. */
    struct sg_settings settings;
    struct sg_progress progress;
    struct sg_requests requests;

    /* What a pass leaves. */
    struct sg_wait wait;
    sg_usec wake_at;               /* something falls due then; 0 if nothing does */
    enum slurmguard_result result; /* of the last restart that came to an end */

    /* Kept between passes, and no loss if the runner is killed. */
    bool met_work;
    sg_usec staggered_until;
    struct {
        sg_usec next_at;
        uint64_t tries, cluster_size;
        char note[SG_TEXT_MAX];
    } overdue;
};

/* What one fence is to cover. */
struct sg_plan {
    struct sg_names units;    /* in the order of their restarts */
    struct sg_names carried;  /* of `units =`, those that systemd restarts along with them */
    char slurmd[SG_NAME_MAX]; /* the running slurmd's unit, in `units` or not; "" if none runs */
    bool reload;
};

/* Functions that return an obstacle have put it, with its detail, in `run->wait`. */

/* wait.c. Takes the detail from the guard's message. */
enum sg_obstacle sg_blocked(struct sg_run *run, enum sg_obstacle obstacle);
void sg_wake_at(struct sg_run *run, sg_usec time);

/* pass.c. The caller has the turn. SG_CLEAR means that another pass is due if anything is left. */
enum sg_obstacle sg_pass(struct sg_run *run);
enum sg_obstacle sg_make_plan(struct sg_run *run, const struct sg_names *wanted,
                              struct sg_plan *plan);

/* attempt.c */
enum sg_obstacle sg_await_upgrade(struct sg_run *run);
enum sg_obstacle sg_await_quiet(struct sg_run *run, bool reload);
enum sg_obstacle sg_preflight(struct sg_run *run, const struct sg_plan *plan,
                              struct sg_readiness *ready);
enum sg_obstacle sg_attempt(struct sg_run *run, const struct sg_plan *plan,
                            const struct sg_readiness *ready);

/* fence.c, for the node in `run->progress` */
enum sg_obstacle sg_close_node(struct sg_run *run, bool reload, uint64_t slots);
void sg_keep_fence(struct sg_run *run);
enum sg_obstacle sg_unfence(struct sg_run *run, bool gap_too);
enum sg_obstacle sg_await_controller(struct sg_run *run, const struct sg_node *node);

/* verify.c */
enum sg_obstacle sg_verify(struct sg_run *run);
enum sg_obstacle sg_settle(struct sg_run *run, const char *name, struct sg_unit *unit);
/* Stale in the way that our last restart left it, so another would not help. */
bool sg_is_incurable(struct slurmguard *guard, const struct sg_unit *unit,
                     const struct sg_staleness *staleness);

/* starts.c */
enum sg_obstacle sg_await_start_limit(struct sg_run *run, const struct sg_unit *unit);
void sg_count_start(struct sg_run *run, const struct sg_unit *unit);

/* overdue.c. Acts on requests that `run->wait` has held up for too long. `plan` may be NULL. */
enum sg_obstacle sg_handle_overdue(struct sg_run *run, const struct sg_plan *plan);
