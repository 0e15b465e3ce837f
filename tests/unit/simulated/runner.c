/*
 * The runner and the commands, through random orders of jobs, requests, upgrades, faults and
 * crashes. A failure prints what happened, and the seed that repeats it:
 *
 *     SLURMGUARD_TEST_SEED=1234 SLURMGUARD_TEST_RUNS=1 tests/unit/simulation
 *
 * For very many runs, lift Check's time limit with CK_TIMEOUT_MULTIPLIER=0.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../harness.h"
#include "node.h"
#include "runner/run.h"

#define RUNS 3000
#define EVENTS 120
/* The longest back-off, after a failed reload, is an hour. */
#define PATIENCE (2 * SG_HOUR)

/* What the runner has in memory, and loses when it is killed. */
static struct sg_run run;
static uint64_t repeats;

static void take_turn(void)
{
    node.is_held = sg_hold_load(guard, &(struct sg_hold){0});
    node.turn_began_at = node.now;
}

/* As slurmguard.path decides it. */
static bool has_business(void)
{
    bool found = node.services[SLURMD].is_requested || node.services[MUNGE].is_requested;

    EACH (file, node.files)
        found |= sg_equal(file->path, "state/progress");
    return found;
}

/* As loop.c does, but woken by its timers alone, which must be enough. */
static void make_a_pass(void)
{
    enum sg_obstacle before = run.wait.obstacle;

    take_turn();

    enum sg_obstacle obstacle = sg_pass(&run);
    const struct sg_obstacle_kind *kind = &sg_obstacles[obstacle];

    node.turn_began_at = 0;
    repeats = obstacle == before ? repeats + 1 : 0;
    if (!obstacle) {
        run.wait = (struct sg_wait){0};
        let_pass(sg_back_off(SG_MSEC, SG_SEC, repeats));
        return;
    }
    tell("we wait for %s: %s", kind->name, run.wait.detail);

    sg_usec timeout = sg_back_off(kind->first_retry, kind->last_retry, repeats);

    let_pass(SG_MSEC + sg_min(timeout, run.wake_at ? sg_until(run.wake_at) : SG_FOREVER));
}

static void give_a_command(void)
{
    struct service *slurmd = &node.services[SLURMD];
    unsigned command = dice(5);

    tell("slurmguard %s",
         (const char *[]){"restart", "restart", "cancel", "hold", "release"}[command]);
    take_turn();
    if (command < 2) {
        node.is_held = false;
        slurmguard_restart(guard, NULL, 0);
    } else if (command == 2) {
        /* It gives up an unfinished restart too, and says so. */
        EACH (service, node.services)
            service->is_ours = false;
        slurmguard_cancel(guard, slurmd->name);
    } else if (command == 3) {
        slurmguard_hold(guard, NULL, NULL, NULL);
    } else {
        slurmguard_release(guard);
    }
    node.turn_began_at = 0;
}

static void live_through_events(bool with_commands)
{
    while (node.events_left) {
        if (with_commands && dice(8) == 0) {
            give_a_command();
        } else if (has_business()) {
            make_a_pass();
        } else {
            promise(!is_fenced() && !has_gap(), "left a reservation");
            run = (struct sg_run){.guard = guard};
            let_pass(sg_until(node.next_event_at) + 1);
        }
    }
}

static void come_to_rest(void)
{
    sg_usec deadline = node.now + PATIENCE;

    calm_down();
    slurmguard_release(guard);
    while (has_business()) {
        promise(node.now < deadline, "never finished, though all was quiet");
        make_a_pass();
    }
    promise(!is_fenced() && !has_gap(), "left a reservation");
    let_pass(SG_SEC); /* for a slurmd that came up too late to be in our plan */
    EACH (service, node.services) {
        promise(!service->is_owed, "never made a restart that was asked for");
        promise(!service->is_ours, "left a unit down");
    }
}

/* Returns the promise that was broken, or NULL. */
static const char *simulate(void)
{
    const bool with_commands = dice(3) == 0;

    tell("%s", node.config);
    node.events_left = 1 + dice(EVENTS);
    if (setjmp(node.finished))
        return node.broken_promise;
    if (setjmp(node.killed)) {
        node.turn_began_at = 0;
        let_pass(dice(8) ? SG_SEC : 10 * SG_MINUTE);
    }
    run = (struct sg_run){.guard = guard};
    repeats = 0;
    live_through_events(with_commands);
    come_to_rest();
    return NULL;
}

static uint64_t setting(const char *name, uint64_t usual)
{
    const char *text = getenv(name);

    ck_assert_msg(!text || (sg_take_number(&text, INT64_MAX, &usual) && !*text), "%s is no number",
                  name);
    return usual;
}

TEST(the_promises_hold_in_any_order_of_events)
{
    uint64_t first = setting("SLURMGUARD_TEST_SEED", 1);
    uint64_t runs = setting("SLURMGUARD_TEST_RUNS", RUNS), restarts = 0, reloads = 0, crashes = 0;

    for (uint64_t seed = first; seed < first + runs; seed++) {
        node_boot(seed);
        if (simulate()) {
            node_boot(seed);
            node.tells_story = true;
            simulate();
            fflush(stdout);
            ck_abort_msg("SLURMGUARD_TEST_SEED=%" PRIu64 ": %s", seed, node.broken_promise);
        }
        restarts += node.restarts;
        reloads += node.reloads;
        crashes += node.crashes;
    }
    printf("report: %" PRIu64 " simulated nodes: %" PRIu64 " restarts, %" PRIu64
           " reloads, %" PRIu64 " crashes\n",
           runs, restarts, reloads, crashes);
    fflush(stdout);
}

TEST(without_the_fence_the_same_events_cost_jobs)
{
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        node_boot(seed);
        node.wants_fence = false;
        SG_COPY(node.config, "[restart]\nunits = munge\nstagger = 0\nfence = none\n");
        if (simulate() && sg_equal(node.broken_promise, "restarted over work"))
            return;
    }
    ck_abort_msg("the simulation cannot show the harm");
}
