/* What happens by chance. */
#include "site.h"

#include "base/spawn.h"

static void request_slurmd(struct node *node)
{
    GIVE(node, request_restart, SLURMD_OF(node), .flags = dice(2) ? SLURMGUARD_IF_STALE : 0);
}

static void request_another_unit(struct node *node)
{
    struct service *service = &node->services[dice(2) ? MUNGE : ALPHA];

    GIVE(node, request_restart, service, .flags = dice(2) ? SLURMGUARD_IF_STALE : 0);
}

static void request_slurmd_everywhere(struct node *node)
{
    EACH_NODE(one)
    GIVE(one, request_restart, .service = SLURMD_OF(one));
}

/* It replaces a library at any time, and needrestart calls the hooks before it is over. */
static void upgrade(void *argument)
{
    struct node *node = argument;

    trace(node, "an upgrade begins");
    find_file(node, DPKG_LOCK)->writers[0] = current->pid;
    node->upgrading_since = world.now;
    do {
        sleep_for(SG_MSEC << dice(16));
        replace_library(node);
    } while (dice(4) == 0);
    EACH (service, node->services)
        await_end(node, call_hook(service));
    trace(node, "the upgrade is over");
    node->upgrading_since = 0;
}

static void begin_an_upgrade(struct node *node)
{
    if (!find_process(node, node->upgrade))
        node->upgrade = spawn(node, "apt", 1, upgrade, node)->pid;
}

static void administer_a_unit(struct node *node)
{
    struct service *service = &node->services[dice(3) ? SLURMD : ALPHA];

    administer(service, dice(2) ? STOP : RESTART);
}

static void kill_one_of_ours(struct node *node)
{
    struct process *victim = NULL;

    EACH_LINKED(process, node->processes)
    if (process->guard && (!victim || process->has_turn))
        victim = process;
    if (victim)
        kill_ours(victim);
}

static void crash(struct node *node)
{
    reboot_node(node, 0);
}

static void toggle_controller(struct node *node)
{
    unsigned victims = node->faults[CONTROLLER_AWAY] ? 0 : EVERYTHING;

    trace(NULL, "the controller is %s", victims ? "away" : "back");
    EACH_NODE(one)
    {
        one->faults[CONTROLLER_AWAY] = victims;
        register_slurmd(one);
    }
}

static void lose_all_reservations(struct node *node)
{
    lose_reservations();
}

static void crash_controller(struct node *node)
{
    forget_last_seconds();
}

static void toggle_down(struct node *node)
{
    struct record *record = &node->record;

    trace(node, "the administrator %s", record->down_since ? "resumes the node" : "sets it down");
    if (record->down_since) {
        resume_node(node);
        return;
    }
    record->down_since = world.now;
    record->has_timed_out = false;
    EACH (job, node->jobs)
        set_phase(node, job, NO_JOB);
}

static void toggle_drain(struct node *node)
{
    trace(node, "the administrator %s the node", is_drained(node) ? "resumes" : "drains");
    if (is_drained(node))
        resume_node(node);
    else
        node->record.is_drained = true;
}

static void toggle_pending_reboot(struct node *node)
{
    trace(node, "a reboot is %s", node->record.reboot_pending_since ? "called off" : "ordered");
    if (node->record.reboot_pending_since)
        call_off_reboot(node);
    else
        node->record.reboot_pending_since = world.now;
}

static void check_health(void *argument)
{
    sleep_for((1 + dice(45)) * SG_SEC);
}

static void begin_a_health_check(struct node *node)
{
    if (find_process(node, node->health_check) || !slurmd_answers(node) || world.refuses)
        return;
    trace(node, "slurmd runs the health check");

    node->health_check = spawn(node, "nhc", SLURMD_OF(node)->unit.pid, check_health, NULL)->pid;
}

static void request_a_task(struct node *node)
{
    struct order order = {.kind = dice(TASK_COUNT), .number = ++world.tasks};
    bool is_for_all = dice(2);

    EACH_NODE(one)
    if (is_for_all || one == node)
        give(one, "task", request_task, order);
}

static void stop_a_task_unit(struct node *node)
{
    EACH_LINKED(unit, node->units)
    {
        if (unit->pid && unit->is_transient && !strstr(unit->name, "-check-")) {
            trace(node, "the administrator stops %s", unit->name);
            stop_transient_unit(node, unit);
        }
    }
}

static void publish_an_update(struct node *node)
{
    if (!world.has_packages)
        return;
    if (dice(3))
        trace(NULL, "the mirror has version %u", ++world.offered);
    else
        trace(NULL, "the mirror has version %u of the tools", ++world.offered_tools);
    node->tools.is_there = true;
    EACH_NODE(one)
    start_scan(one);
}

static void request_a_reboot(struct node *node)
{
    GIVE(node, request_reboot, 0);
}

/* The scan finds it in the end, or the runner after other maintenance. */
static void install_a_kernel(struct node *node)
{
    trace(node, "a new kernel is installed");
    node->reboot_need = ++world.kernels;
}

/* The administrator does what the message of a failure says. */
static void cancel_a_failure(struct node *node)
{
    for (unsigned kind = 0; kind < MAINTENANCE_COUNT; kind++)
        if (node->maintenance[kind].has_failed)
            GIVE(node, cancel_maintenance, .kind = kind);
}

static const struct event {
    const char *name;
    void (*happen)(struct node *node);
    unsigned weight;
    enum {
        ALWAYS,
        SOMETIMES,
        WITH_MAINTENANCE
    } when;
} events[] = {
    {"a request for slurmd", request_slurmd, 3, ALWAYS},
    {"the jobs end", end_jobs, 3, ALWAYS},
    {"a job moves", move_a_job, 3, ALWAYS},
    {"a job moves on a busy node", move_a_job, 6, SOMETIMES},
    {"a request for another unit", request_another_unit, 4, SOMETIMES},
    {"a request for each slurmd", request_slurmd_everywhere, 2, SOMETIMES},
    {"an upgrade", begin_an_upgrade, 2, SOMETIMES},
    {"a unit is stopped or started", administer_a_unit, 4, SOMETIMES},
    {"a command", give_any_command, 6, SOMETIMES},
    {"a scan", start_scan, 1, SOMETIMES},
    {"a kill", kill_one_of_ours, 5, SOMETIMES},
    {"faults come and go", toggle_faults, 4, SOMETIMES},
    {"faults come and go often", toggle_faults, 4, SOMETIMES},
    {"a crash", crash, 1, SOMETIMES},
    {"the controller goes or comes", toggle_controller, 1, SOMETIMES},
    {"the controller crashes", crash_controller, 2, SOMETIMES},
    {"reservations are lost", lose_all_reservations, 1, SOMETIMES},
    {"the node is set down or resumed", toggle_down, 2, SOMETIMES},
    {"the node is drained or resumed", toggle_drain, 1, SOMETIMES},
    {"a reboot is ordered or called off", toggle_pending_reboot, 1, SOMETIMES},
    {"a health check", begin_a_health_check, 3, SOMETIMES},
    {"a request for a task", request_a_task, 5, WITH_MAINTENANCE},
    {"a task's unit is stopped", stop_a_task_unit, 1, WITH_MAINTENANCE},
    {"an update of the packages", publish_an_update, 2, WITH_MAINTENANCE},
    {"a request for a reboot", request_a_reboot, 2, WITH_MAINTENANCE},
    {"a new kernel", install_a_kernel, 1, WITH_MAINTENANCE},
    {"a failure is cancelled", cancel_a_failure, 2, WITH_MAINTENANCE},
};

/* Mostly the first, so that events meet. */
static struct node *choose_node(void)
{
    bool is_any = dice(2);
    unsigned index = dice(world.node_count);

    return &world.nodes[is_any ? index : 0];
}

void live_through_events(void)
{
    bool is_possible[SG_COUNT(events)], has_maintenance = dice(2);

    /* Leaving much out lets the rest meet in ways that a cluster full of faults would hide. */
    EACH (event, events) {
        is_possible[event - events] =
            event->when == ALWAYS ||
            (event->when == SOMETIMES ? dice(2) : has_maintenance && dice(4));
        count_if(false, "event", event->name);
    }
    world.chance = current;
    while (world.events_left) {
        /* One of slurmguard's calls may have woken us, to meet it on its node. */
        struct node *node = current->argument ? current->argument : choose_node();
        const struct event *event;

        do
            event = &events[dice(SG_COUNT(events))];
        while (!is_possible[event - events] || dice(6) >= event->weight);
        current->argument = NULL;
        world.events_left--;
        if (count_if(node->is_up, "event", event->name)) {
            observe(node);
            event->happen(node);
            observe(node);
        }
        await_change(world.now + (SG_MSEC << dice(18)));
    }
    world.chance = NULL;
}
