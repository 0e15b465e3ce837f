/*
 * The runner and the commands, through random orders of jobs, requests, upgrades, faults, reboots
 * and kills. A failure lists the promises that were broken, each with the seed of its shortest
 * trace, and prints the shortest of all. To repeat one seed, with its trace:
 *
 *     SLURMGUARD_TEST_SEED=1234 SLURMGUARD_TEST_RUNS=1 tests/unit/simulation
 *
 * With SLURMGUARD_TEST_RUNS alone it runs so many seeds, and prints how often each draw occurred.
 * For very many, lift Check's time limit with CK_TIMEOUT_MULTIPLIER=0.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "node.h"
#include "rollout/holds/holds.h"
#include "runner/run.h"

#define RUNS 400
/* In so many, even the rarest draw must occur. */
#define MANY_RUNS 20000
#define EVENTS 120
/* The longest back-off, after a failed reload, is an hour, and so is the life of a slot. */
#define PATIENCE (3 * SG_HOUR)

/* What the runner has in memory, and loses when it ends. */
static struct sg_run run;
static sg_usec run_began_at;

void start_runner(void)
{
    run = (struct sg_run){.guard = guard};
    run_began_at = node.now;
}

void take_turn(void)
{
    node.may_lack_slot &= has_progress_file();
    node.is_reload_ordered &= has_progress_file();
    node.turn = (struct turn){.began_at = node.now};

    struct sg_hold hold;

    /* One that runs out may do so under our hands. */
    node.turn.is_held = sg_hold_load(guard, &hold) &&
                        (!hold.until || hold.until > sg_wall_seconds() + (int64_t)4 * 60);
}

void end_turn(void)
{
    node.turn = (struct turn){0};
    node.verifying_since = 0;
}

bool has_business(void)
{
    EACH (service, node.services)
        if (service->is_requested)
            return true;
    EACH (maintenance, node.maintenance)
        if (maintenance->is_requested)
            return true;
    return has_progress_file();
}

/* As verbs/run.c does, but woken by its timers alone, which must be enough. */
void drive_runner(void)
{
    struct sg_next next;

    if (run_began_at < node.booted_at)
        start_runner();
    take_turn();
    sg_drive(&run, &next);
    end_turn();
    for (enum sg_obstacle obstacle = SG_CLEAR + 1; obstacle < SG_LOCKED; obstacle++)
        count_if(next.wait.obstacle == obstacle, "waits for", sg_obstacles[obstacle].name);
    if (next.is_finished) {
        start_runner();
        let_pass(SG_MSEC);
        return;
    }
    trace("we wait for %s: %s", sg_obstacles[next.wait.obstacle].name, next.wait.cause.text);
    let_pass(SG_MSEC + sg_until(next.wait.until));
    /* The hourly scan. */
    if (next.wait.obstacle == SG_UNFINISHED && node.has_update)
        publish_an_update();
    if (next.wait.obstacle == SG_ACTION_FAILED && (!node.events_left || dice(8) == 0))
        follow_advice(next.wait.cause.text);
}

static void check_open(void)
{
    promise(!is_fenced() && !has_gap(), "left a reservation");
}

static void live_through_events(bool with_commands)
{
    while (node.events_left) {
        if (with_commands && dice(8) == 0) {
            give_a_command();
        } else if (has_business()) {
            drive_runner();
        } else {
            check_open();
            let_pass(node.next_event_at > node.now ? node.next_event_at - node.now : 1);
        }
    }
}

/* The administrator does what the messages ask for, and mends what we did not break. */
static void tend_node(void)
{
    struct service *slurmd = slurmd_service;

    resume_node();
    EACH (maintenance, node.maintenance)
        if ((maintenance->is_requested || maintenance->is_unchecked || maintenance->successes) &&
            slurmd->state == SG_UNIT_STOPPED && !slurmd->is_ours)
            administer(slurmd, false);
    EACH (service, node.services) {
        bool is_broken =
            service->state == SG_UNIT_FAILED ||
            (service == slurmd && service->state == SG_UNIT_RUNNING && node.controller.is_invalid &&
             node.controller.registered_pid == slurmd->pid);

        if (is_broken && !service->is_ours) {
            trace("the administrator mends %s", service->name);
            service->starts = 0;
            begin_start(service, false);
        }
    }
}

void come_to_rest(void)
{
    sg_usec deadline = node.now + PATIENCE;

    while (has_business() || next_change() != SG_FOREVER) {
        promise(node.now < deadline, "never finished, though all was quiet");
        tend_node();
        if (has_business())
            drive_runner();
        else
            let_pass(SG_MINUTE);
    }
    check_open();
}

static void check_end(void)
{
    EACH (service, node.services) {
        promise(!service->is_owed_start && !service->is_owed_fresh,
                "never made a restart that was asked for");
        promise(!service->is_ours, "left a unit down");
    }
    EACH (maintenance, node.maintenance) {
        promise(!maintenance->is_owed, "never did maintenance that was asked for");
        promise(!maintenance->successes || maintenance->done_told_at > maintenance->began_at ||
                    maintenance->began_at < sg_max(node.calm_at, node.commanded_at),
                "never told of maintenance");
    }
}

/* The hourly scan finds what was cancelled or refused. */
static void check_patched(void)
{
    trace("slurmguard scan");
    slurmguard_scan(guard);
    come_to_rest();
    promise(!node.has_update, "left an update uninstalled");
    promise(!node.reboots_if_needed || !node.reboot_need || node.stays_in_need,
            "left the node in need of a reboot");
    EACH (service, node.services) {
        const struct process *process = process_of(service);

        promise(service->state != SG_UNIT_RUNNING || !service->stale || node.stays_stale,
                "left a unit stale");
        /* A process that dies between storing an outcome and telling it leaves it untold. */
        promise(!process->is_ours || process->is_told || process->started_at < node.calm_at ||
                    node.stays_stale,
                "never told of a restart");
    }
}

/* Returns the promise that was broken, or NULL. */
static const char *simulate(void)
{
    static bool with_commands;

    with_commands = dice(3) == 0;
    trace("link %d, flaky %d, start burst %u\n%s", node.link, node.is_flaky, node.start_burst,
          node.config);
    node.events_left = 1 + dice(EVENTS);
    if (setjmp(simulation.finished))
        return simulation.broken_promise;
    if (setjmp(simulation.killed)) {
        end_turn();
        let_pass(dice(8) ? SG_SEC : 10 * SG_MINUTE);
    }
    start_runner();
    live_through_events(with_commands);
    calm_down();
    slurmguard_release(guard);
    come_to_rest();
    check_end();
    check_patched();
    if (with_commands) {
        tend_node();
        come_to_rest();
        restart_a_quiet_node();
        check_open();
    }
    return NULL;
}

static uint64_t setting(const char *name, uint64_t usual)
{
    const char *text = getenv(name);

    ck_assert_msg(!text || (sg_take_number(&text, INT64_MAX, &usual) && !*text), "%s is no number",
                  name);
    return usual;
}

static struct failure {
    const char *promise;
    uint64_t count, seed;
    unsigned trace_lines;
} failures[64];

static void note_failure(uint64_t seed)
{
    struct failure *failure = failures;

    while (failure->promise && !sg_equal(failure->promise, simulation.broken_promise))
        failure++;
    if (!failure->promise || simulation.trace_lines < failure->trace_lines)
        *failure = (struct failure){simulation.broken_promise, failure->count, seed,
                                    simulation.trace_lines};
    failure->count++;
}

static void print_trace(uint64_t seed)
{
    draw_node(seed);
    simulation.is_traced = true;
    simulate();
}

static void report_failures(void)
{
    const struct failure *shortest = failures;

    EACH (failure, failures)
        if (failure->promise && failure->trace_lines < shortest->trace_lines)
            shortest = failure;
    print_trace(shortest->seed);
    EACH (failure, failures)
        if (failure->promise)
            printf("%" PRIu64 " times, as with SLURMGUARD_TEST_SEED=%" PRIu64 ": %s\n",
                   failure->count, failure->seed, failure->promise);
    fflush(stdout);
    ck_abort_msg("SLURMGUARD_TEST_SEED=%" PRIu64 ": %s", shortest->seed, shortest->promise);
}

TEST(the_promises_hold_in_any_order_of_events)
{
    uint64_t first = setting("SLURMGUARD_TEST_SEED", 1);
    uint64_t runs = setting("SLURMGUARD_TEST_RUNS", RUNS);

    for (uint64_t seed = first; seed < first + runs; seed++) {
        draw_node(seed);
        if (simulate())
            note_failure(seed);
    }
    if (runs > RUNS)
        print_draws();
    if (failures[0].promise)
        report_failures();
    if (runs == 1)
        print_trace(first);
    printf("report: %" PRIu64 " simulated nodes met %u%% of the draws\n", runs, percent_drawn());
    fflush(stdout);
    if (runs >= RUNS)
        ck_assert_uint_ge(percent_drawn(), runs >= MANY_RUNS ? 100 : 80);
}

TEST(without_the_fence_the_same_events_cost_jobs)
{
    for (uint64_t seed = 1; seed <= MANY_RUNS; seed++) {
        draw_node(seed);
        node.wants_fence = false;
        SG_COPY(node.config, "[restart]\nunits = munge alpha\nstagger = 0\nfence = none\n");
        if (simulate() && sg_equal(simulation.broken_promise, "restarted over work"))
            return;
    }
    ck_abort_msg("the simulation cannot show the harm");
}
