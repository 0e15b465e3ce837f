#include "node.h"

#include <stdarg.h>
#include <stdio.h>

#include "../harness.h"

struct node node;

/* A linear congruential generator, of which only the high bits are good. */
unsigned dice(unsigned sides)
{
    node.chance = node.chance * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((node.chance >> 32) * sides >> 32);
}

void tell(const char *format, ...)
{
    va_list list;

    if (!node.tells_story)
        return;
    printf("%10.3f  ", (double)node.now / SG_SEC);
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
    putchar('\n');
}

void promise(bool is_kept, const char *otherwise)
{
    if (is_kept)
        return;
    node.broken_promise = otherwise;
    longjmp(node.finished, 1);
}

/* Jobs */

bool has_job(unsigned phases)
{
    EACH (job, node.jobs)
        if (phases & PHASE(job->phase))
            return true;
    return false;
}

bool is_fenced(void)
{
    return node.now < node.fenced_until;
}

bool has_gap(void)
{
    return node.now < node.gap_until;
}

static bool takes_jobs(void)
{
    const struct service *slurmd = &node.services[SLURMD];

    /* The controller is slow to notice that slurmd is away. */
    return !is_fenced() && !(has_gap() && node.now >= node.gap_from) &&
           (slurmd->state == SG_UNIT_RUNNING || slurmd->state == SG_UNIT_CHANGING);
}

static enum job_phase next_phase(const struct job *job)
{
    bool can_launch = node.services[SLURMD].state == SG_UNIT_RUNNING;

    switch (job->phase) {
    case NO_JOB:
        return takes_jobs() ? ALLOCATED : NO_JOB;
    case ALLOCATED:
        return can_launch && dice(3) ? STEPPING : COMPLETING;
    case STEPPING:
        return (const enum job_phase[]){ALLOCATED, SUSPENDED, COMPLETING}[dice(3)];
    case SUSPENDED:
        /* Never so briefly that it falls between two looks that follow each other. */
        return node.now > job->since + 2 * SG_MINUTE ? STEPPING : SUSPENDED;
    case COMPLETING:
        return can_launch && dice(2) ? IN_EPILOG : NO_JOB;
    default:
        return NO_JOB;
    }
}

static void move_a_job(void)
{
    static const char *const phases[] = {"gone",      "allocated",  "running a step",
                                         "suspended", "completing", "in its epilog"};
    /* Mostly the same one, or the node would hardly ever be idle. */
    unsigned index = dice(8) ? 0 : dice(SG_COUNT(node.jobs));
    struct job *job = &node.jobs[index];

    for (unsigned moves = 1 + dice(3); moves > 0; moves--) {
        enum job_phase phase = next_phase(job);

        if (phase == job->phase)
            break;
        *job = (struct job){phase, node.now};
        tell("job %u is %s", index, phases[phase]);
        EACH (service, node.services)
            service->is_owed &= !node.refuses;
    }
}

static void end_jobs(void)
{
    tell("the jobs end");
    EACH (job, node.jobs)
        if (job->phase != SUSPENDED)
            job->phase = NO_JOB;
}

/* Services */

struct service *service_named(const char *name)
{
    EACH (service, node.services)
        if (sg_equal(service->name, name))
            return service;
    promise(false, "asked for a unit that nobody named");
    return NULL;
}

void begin_start(struct service *service, bool is_ours)
{
    struct service *slurmd = &node.services[SLURMD];
    bool is_restart = service->state == SG_UNIT_RUNNING;

    service->state = SG_UNIT_CHANGING;
    service->is_ours |= is_ours;
    service->stopped_at = 0;
    service->settles_at = node.now + (1 + dice(node.faults[STARTS_SLOW] ? 80000 : 50)) * SG_MSEC;
    if (is_restart && service != slurmd && node.needs_munge && slurmd->state == SG_UNIT_RUNNING)
        begin_start(slurmd, is_ours);
}

void replace_process(struct service *service)
{
    service->pid++;
    service->started_at = node.now;
    service->stale = node.stays_stale;
    service->is_owed = false;
    service->is_mute = node.faults[STARTS_MUTE];
}

static void finish_start(struct service *service)
{
    replace_process(service);
    service->state = node.faults[STARTS_FAIL] ? SG_UNIT_FAILED : SG_UNIT_RUNNING;
    tell("%s %s", service->name, service->state == SG_UNIT_FAILED ? "has failed" : "is up");
    if (service->state == SG_UNIT_RUNNING) {
        service->active_at = node.now;
        service->is_ours = false;
    }
}

static void administer_slurmd(void)
{
    struct service *slurmd = &node.services[SLURMD];

    if (slurmd->state == SG_UNIT_RUNNING && dice(2)) {
        tell("the administrator stops slurmd");
        slurmd->state = SG_UNIT_STOPPED;
        slurmd->stopped_at = node.now;
        slurmd->is_owed = false;
    } else if (slurmd->state != SG_UNIT_CHANGING) {
        tell("the administrator starts slurmd anew");
        slurmd->is_ours = false;
        begin_start(slurmd, false);
    }
}

/* Requests and upgrades */

void file_request(struct service *service, bool if_stale)
{
    struct sg_request *request = &service->request;
    bool is_refused = node.refuses && has_job(ANY_WORK);

    tell("a request for %s%s", service->name, if_stale ? ", if stale" : "");
    if (!service->is_requested)
        *request = (struct sg_request){.if_stale = true, .first_at = node.now};
    SG_COPY(request->unit, service->name);
    request->if_stale &= if_stale;
    request->last_at = node.now;
    service->is_requested = true;
    service->is_owed |= service->state == SG_UNIT_RUNNING && !is_refused &&
                        (!if_stale || (service->stale && !node.stays_stale));
}

static void request_slurmd(void)
{
    file_request(&node.services[SLURMD], dice(2));
}

static void request_munge(void)
{
    file_request(&node.services[MUNGE], dice(2));
}

/* It replaces a library at any time, and needrestart calls the hooks before it is over. */
static void move_the_upgrade(void)
{
    if (!node.upgrading_since) {
        tell("an upgrade begins");
        node.upgrading_since = node.now;
        return;
    }
    tell("the upgrade replaces a library");
    EACH (service, node.services)
        service->stale = node.now;
    if (dice(4) == 0)
        return;
    EACH (service, node.services)
        file_request(service, true);
    tell("the upgrade is over");
    node.upgrading_since = 0;
}

/* Faults */

static void toggle_a_fault(void)
{
    static const char *const names[FAULT_COUNT] = {
        "controller away", "replies lost",  "controller slow", "leases taken",
        "systemd away",    "witness fails", "disk full",       "bad configuration",
        "preflight fails", "starts fail",   "starts mute",     "starts slow",
    };

    for (unsigned fault = 0; fault < FAULT_COUNT; fault++) {
        if (!(node.possible_faults & 1U << fault) || dice(node.faults[fault] ? 2 : 3))
            continue;
        node.faults[fault] = !node.faults[fault];
        tell("%s: %s", node.faults[fault] ? "fault" : "mended", names[fault]);
    }
}

static void kill_our_process(void)
{
    if (!node.turn_began_at)
        return;
    tell("SIGKILL");
    node.crashes++;
    longjmp(node.killed, 1);
}

/* Time */

static void let_something_happen(void)
{
    static void (*const events[])(void) = {
        request_slurmd,   end_jobs,         move_a_job,       move_a_job,
        move_a_job,       request_munge,    move_the_upgrade, administer_slurmd,
        kill_our_process, kill_our_process, toggle_a_fault,   toggle_a_fault,
    };
    unsigned event;

    do
        event = dice(SG_COUNT(events));
    while (!(node.possible_events & 1U << event));
    node.events_left--;
    node.now++;
    node.next_event_at = node.now + (SG_MSEC << dice(19));
    events[event]();
}

void let_pass(sg_usec duration)
{
    sg_usec end = node.now + duration;

    /* A race needs an event between two particular calls, which the clock seldom brings. */
    if (node.turn_began_at && dice(12) == 0)
        node.next_event_at = node.now;
    while (node.now < end) {
        sg_usec next = node.events_left ? sg_min(end, node.next_event_at) : end;

        EACH (service, node.services)
            if (service->state == SG_UNIT_CHANGING)
                next = sg_min(next, service->settles_at);
        node.now = next > node.now ? next : node.now + 1;
        EACH (service, node.services)
            if (service->state == SG_UNIT_CHANGING && node.now >= service->settles_at)
                finish_start(service);
        if (node.events_left && node.now >= node.next_event_at)
            let_something_happen();
    }
    node.now++;
}

void calm_down(void)
{
    while (node.upgrading_since)
        move_the_upgrade();
    tell("all is quiet from here on");
    memset(node.faults, 0, sizeof(node.faults));
    memset(node.jobs, 0, sizeof(node.jobs));
    EACH (service, node.services)
        service->is_mute = false;
}

static void choose_settings(void)
{
    static const char *const actions[] = {"warn", "reserve", "reload"};

    node.refuses = dice(8) == 0;
    SG_FORMAT(node.config, "[restart]\nunits = munge\nwhen_busy = %s\nstagger = %u\n",
              node.refuses ? "refuse" : "defer", dice(2) * 10);
    SG_APPEND(node.config, "overdue_after = %um\n", dice(3));
    SG_APPEND(node.config, "overdue_action = %s\n", actions[dice(3)]);
    SG_APPEND(node.config, "max_concurrent = %u\n", dice(2));
    SG_APPEND(node.config, "window = %s\n", dice(8) ? "" : "00:30-24:00");
}

void node_boot(uint64_t seed)
{
    node = (struct node){
        .chance = seed * 0x9e3779b97f4a7c15U,
        .now = 1000 * SG_SEC,
        .wants_fence = true,
        .services = {[MUNGE] = {"munge.service", SG_UNIT_RUNNING, 1000, 1, .active_at = 1},
                     [SLURMD] = {"slurmd.service", SG_UNIT_RUNNING, 2000, 1, .active_at = 1}},
    };
    /* Leaving much out lets the rest meet in ways that a node full of faults would hide. */
    node.possible_events = dice(1U << 16) | 07;
    node.possible_faults = dice(1U << FAULT_COUNT);
    node.possible_faults &= dice(1U << FAULT_COUNT);
    node.is_flaky = dice(2);
    node.needs_munge = dice(2);
    node.stays_stale = dice(16) == 0;
    choose_settings();
}
