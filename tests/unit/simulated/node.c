#include "node.h"

#define MIDNIGHT 1772409600

struct node node;

/* Deaths */

static void kill_our_process(void)
{
    if (!node.turn.began_at)
        return;
    trace("SIGKILL");
    node.renewal_hindered_at = node.now;
    longjmp(simulation.killed, 1);
}

static void perhaps_kill(const char *when, const char *effect)
{
    /* These are hardly ever reached by a process that is as likely to die at any other. */
    static const char *const rare[] = {"a reload", "a gap", "starting a command",
                                       "the order to reboot", "the node's reason"};
    unsigned odds = 24;

    if (!node.kills_at_effects)
        return;
    EACH (name, rare)
        if (sg_equal(*name, effect))
            odds = 3;

    if (count_if(node.events_left && dice(odds) == 0, when, effect)) {
        node.events_left--;
        if (dice(4) == 0)
            reboot_node(0);
        kill_our_process();
    }
}

void before_effect(const char *effect)
{
    promise(!node.turn.is_dry_run, "a dry run changed something");
    if (node.interfere)
        node.interfere(effect);
    let_pass(100);
    perhaps_kill("killed before", effect);
}

void after_effect(const char *effect)
{
    observe();
    perhaps_kill("killed after", effect);
    let_pass(100);
}

void reboot_node(sg_usec absence)
{
    trace("the node reboots");
    count_if(slurmd_service->is_ours, "reboot", "while slurmd is down by our doing");
    count_if(is_fenced(), "reboot", "behind the fence");
    node.now += absence;
    node.booted_at = node.renewal_hindered_at = node.now++;
    node.upgrading_since = node.health_check_until = 0;
    node.maintenance[PACKAGES].is_requested = node.maintenance[PACKAGES].is_owed = false;
    lose_task_units();
    note_boot();
    memset(node.jobs, 0, sizeof(node.jobs));
    empty_folder(RUN_FOLDER);
    EACH (service, node.services)
        start_after_boot(service);
    kill_our_process();
}

static void crash(void)
{
    reboot_node(0);
}

/* Time */

static const struct {
    const char *name;
    void (*happen)(void);
    unsigned weight;
} events[] = {
    /* These three are possible on every node. */
    {"a request for slurmd", request_slurmd, 3},
    {"the jobs end", end_jobs, 3},
    {"a job moves", move_a_job, 3},
    {"a job moves on a busy node", move_a_job, 6},
    {"a request for another unit", request_another_unit, 4},
    {"an upgrade moves", move_the_upgrade, 3},
    {"a unit is stopped or started", administer_a_unit, 3},
    {"a kill", kill_our_process, 5},
    {"faults come and go", toggle_faults, 4},
    {"faults come and go often", toggle_faults, 4},
    {"a crash", crash, 1},
    {"reservations are lost", lose_reservations, 2},
    {"the node is set down or resumed", toggle_down, 2},
    {"the node is drained or resumed", toggle_drain, 1},
    {"a reboot is ordered or called off", toggle_pending_reboot, 1},
    {"a health check", begin_a_health_check, 3},
    {"a restart is intercepted", restart_from_outside, 3},
    /* These are possible on half of the nodes. */
    {"a request for a task", request_a_task, 6},
    {"a task's unit is stopped", stop_a_task_unit, 1},
    {"an update of the packages", publish_an_update, 2},
    {"a request for a reboot", request_a_reboot, 2},
    {"a new kernel", come_to_need_a_reboot, 1},
};

#define MAINTENANCE_EVENTS 5

sg_usec next_change(void)
{
    return sg_min(next_service_change(), sg_min(next_task_unit_change(), next_reboot_change()));
}

static void let_something_happen(void)
{
    unsigned event;

    do
        event = dice(SG_COUNT(events));
    while (!(node.possible_events & 1U << event) || dice(6) >= events[event].weight);
    for (unsigned i = 0; i < SG_COUNT(events); i++)
        count_if(i == event, "event", events[i].name);
    node.events_left--;
    node.now++;
    node.next_event_at = node.now + (SG_MSEC << dice(19));
    events[event].happen();
    run_controller();
    observe();
}

void let_pass(sg_usec duration)
{
    sg_usec end = node.now + duration;

    /* A race needs an event between two particular calls, which the clock seldom brings. */
    if (node.turn.began_at && dice(24) == 0)
        node.next_event_at = node.now;
    while (node.now < end) {
        sg_usec next = sg_min(end, next_change());

        node.now = sg_max(node.now + 1, node.events_left ? sg_min(next, node.next_event_at) : next);
        observe();
        run_task_units();
        run_reboot();
        run_services();
        run_controller();
        observe();
        if (node.events_left && node.now >= node.next_event_at)
            let_something_happen();
    }
    node.now++;
}

bool moment(bool result)
{
    let_pass(100);
    return result;
}

sg_usec monotonic(sg_usec time)
{
    return time > node.booted_at ? time - node.booted_at : 0;
}

int64_t wall_seconds(sg_usec time)
{
    return MIDNIGHT + (int64_t)(time / SG_SEC);
}

sg_usec time_of_wall_seconds(int64_t seconds)
{
    return (sg_usec)(seconds - MIDNIGHT) * SG_SEC;
}

/* base/clock.h */

sg_usec sg_now(void)
{
    return monotonic(node.now);
}

int64_t sg_wall_time_of(sg_usec time)
{
    return wall_seconds(node.booted_at + time);
}

sg_usec sg_wall_clock(void)
{
    return MIDNIGHT * SG_SEC + node.now;
}

int64_t sg_wall_seconds(void)
{
    return wall_seconds(node.now);
}

void sg_sleep(sg_usec duration)
{
    let_pass(duration);
}

uint64_t sg_random(uint64_t below)
{
    return below * dice(1000) / 1000;
}

/* The beginning and the end */

static void choose_settings(void)
{
    static const char *const actions[] = {"warn", "reserve", "reload"};
    const char *action = actions[dice(3)];

    node.refuses = dice(8) == 0;
    node.may_reload = sg_equal(action, "reload");
    node.has_slots = dice(2);
    node.has_packages = dice(4);
    node.reboots_if_needed = dice(2);
    node.has_verify_program = dice(3) == 0;
    SG_FORMAT(node.config, "[restart]\nintercept = yes\nunits = munge alpha\nwhen_busy = %s\n",
              node.refuses ? "refuse" : "defer");
    SG_APPEND(node.config, "stagger = %u\n", dice(2) * 10);
    SG_APPEND(node.config, "overdue_after = %um\noverdue_action = %s\n", dice(3), action);
    if (dice(3) == 0)
        SG_APPEND(node.config, "deadline = %um\n", dice(10));
    SG_APPEND(node.config, "max_concurrent = %s\n", !node.has_slots ? "0" : dice(2) ? "1" : "10%");
    SG_APPEND(node.config, "window = %s\n", dice(8) ? "" : "00:30-24:00");
    SG_APPEND(node.config, "verify = %s\n", node.has_verify_program ? "/verify" : "");
    SG_APPEND(node.config, "[maintenance]\ntimeout = 2m\npackages = %s\nreboot = %s\n",
              node.has_packages ? "munge" : "none", node.reboots_if_needed ? "needed" : "never");
    SG_APPEND(node.config, "[report]\nnotify = /notify\n");
}

void draw_node(uint64_t seed)
{
    static const char *const names[] = {"munge.service", "alpha.service", "slurmd.service"};
    static const char *const maintenance[] = {"a.task", "b.task", "c.task", "packages", "reboot"};

    seed_dice(seed);
    empty_folder(RUN_FOLDER);
    empty_folder(STATE_FOLDER);
    node = (struct node){
        .now = 1000 * SG_SEC,
        .wants_fence = true,
        .controller = {.registered_pid = 1, .slurmd_started = MIDNIGHT},
    };
    EACH (service, node.services)
        *service = (struct service){.name = names[index_of(service)],
                                    .state = SG_UNIT_RUNNING,
                                    .pid = 1,
                                    .processes[1] = {.started_at = 1, .is_told = true},
                                    .started_at = 1,
                                    .active_at = 1};
    for (unsigned i = 0; i < MAINTENANCE_COUNT; i++)
        node.maintenance[i].name = maintenance[i];
    /* Leaving much out lets the rest meet in ways that a node full of faults would hide. */
    node.possible_events = dice(1U << SG_COUNT(events)) | 07;
    node.possible_events |= dice(1U << MAINTENANCE_EVENTS)
                            << (SG_COUNT(events) - MAINTENANCE_EVENTS);
    if (dice(2))
        node.possible_events &= (1U << (SG_COUNT(events) - MAINTENANCE_EVENTS)) - 1;
    node.possible_faults = dice(1U << FAULT_COUNT);
    node.possible_faults &= dice(1U << FAULT_COUNT);
    /* Each such start costs hundreds of steps. */
    if (dice(4))
        node.possible_faults &= ~(1U << STARTS_HANG);
    node.possible_faults |= dice(2) << DPKG_BUSY | dice(2) << REBOOTS_LOST;
    node.is_flaky = dice(2);
    node.kills_at_effects = dice(3) == 0;
    node.link = (enum link)dice(3);
    node.stays_stale = dice(16) == 0;
    node.stays_in_need = dice(4) == 0;
    node.returns_to_service = dice(4);
    node.has_health_check = dice(8) == 0;
    node.start_burst = dice(4) ? 5 : 2;
    node.start_interval = node.start_burst == 5 ? 10 * SG_SEC : 5 * SG_MINUTE;
    choose_settings();
}

void calm_down(void)
{
    while (node.upgrading_since)
        move_the_upgrade();
    trace("all is quiet from here on");
    node.calm_at = node.now;
    node.health_check_until = 0;
    memset(node.faults, 0, sizeof(node.faults));
    memset(node.jobs, 0, sizeof(node.jobs));
    node.is_slurmd_mute = false;
    if (!node.controller.issues_reboot_at)
        node.controller.reboot_pending_since = 0;
}
