/* Processes and time. Each process is a coroutine, and time passes only while all of them wait. */
#include "world.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/proc.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define __sanitizer_start_switch_fiber(...) (void)0
#define __sanitizer_finish_switch_fiber(...) (void)0
#define __asan_unpoison_memory_region(...) (void)0
#endif

struct coroutine {
    char stack[512 << 10];
    ucontext_t context;
    struct coroutine *next_spare;
};

struct process *current;
static struct coroutine *spare;
static ucontext_t scheduler;
static struct {
    const void *bottom;
    size_t size;
} scheduler_stack __attribute__((unused));

/* A heap, with the earliest first. An alarm counts only while it is its process's latest. */
static struct alarm {
    sg_usec time;
    uint64_t number;
    struct process *process;
} * alarms;
static size_t alarm_count, alarm_room;

static bool is_earlier(const struct alarm *a, const struct alarm *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void set_alarm(struct process *process, sg_usec time)
{
    static uint64_t numbers;
    struct alarm alarm = {time, process->alarm = ++numbers, process};

    if (time == SG_FOREVER)
        return;
    if (alarm_count == alarm_room) {
        alarm_room = 2 * alarm_room + 64;
        struct alarm *larger = reallocarray(alarms, alarm_room, sizeof(*alarms));

        if (!larger)
            abort();
        alarms = larger;
    }
    size_t place = alarm_count++;

    for (; place && is_earlier(&alarm, &alarms[(place - 1) / 2]); place = (place - 1) / 2)
        alarms[place] = alarms[(place - 1) / 2];
    alarms[place] = alarm;
}

static struct alarm take_alarm(void)
{
    struct alarm first = alarms[0], last = alarms[--alarm_count];
    size_t place = 0;

    for (size_t child; (child = 2 * place + 1) < alarm_count; place = child) {
        child += child + 1 < alarm_count && is_earlier(&alarms[child + 1], &alarms[child]);
        if (!is_earlier(&alarms[child], &last))
            break;
        alarms[place] = alarms[child];
    }
    alarms[place] = last;
    return first;
}

static void yield(void)
{
    int cause = errno;

    __sanitizer_start_switch_fiber(NULL, scheduler_stack.bottom, scheduler_stack.size);
    swapcontext(&current->coroutine->context, &scheduler);
    __sanitizer_finish_switch_fiber(NULL, NULL, NULL);
    errno = cause;
}

static void begin(void)
{
    __sanitizer_finish_switch_fiber(NULL, &scheduler_stack.bottom, &scheduler_stack.size);
    current->body(current->argument);
    end_process(current, 0);
}

static struct coroutine *new_coroutine(void)
{
    struct coroutine *volatile coroutine = spare ? spare : malloc(sizeof(*spare));

    if (!coroutine)
        abort();
    spare = spare ? spare->next_spare : NULL;
    __asan_unpoison_memory_region(coroutine, sizeof(*coroutine));
    getcontext(&coroutine->context);
    coroutine->context.uc_stack = (stack_t){coroutine->stack, 0, sizeof(coroutine->stack)};
    coroutine->context.uc_link = NULL;
    makecontext(&coroutine->context, begin, 0);
    return coroutine;
}

static void resume(struct process *process)
{
    if (!process->coroutine)
        process->coroutine = new_coroutine();
    current = process;
    __sanitizer_start_switch_fiber(NULL, process->coroutine->stack, sizeof(spare->stack));
    swapcontext(&scheduler, &process->coroutine->context);
    __sanitizer_finish_switch_fiber(NULL, NULL, NULL);
    current = NULL;
}

void simulate(void (*body)(void *), void *argument)
{
    const struct process *first = spawn(NULL, "site", 0, body, argument);

    while (!first->has_ended) {
        promise(alarm_count, "all processes wait for each other");
        struct alarm alarm = take_alarm();

        if (alarm.process->has_ended || alarm.number != alarm.process->alarm)
            continue;
        world.now = sg_max(world.now + 1, alarm.time);
        resume(alarm.process);
    }
    promise(!findings.expected, "the harm has not shown");
    end_simulation(EXIT_SUCCESS);
}

struct process *spawn(struct node *node, const char *name, pid_t parent, void (*body)(void *),
                      void *argument)
{
    static pid_t pids = 100;
    struct process *process = allocate(sizeof(*process));

    *process = (struct process){.node = node,
                                .pid = ++pids,
                                .parent = parent,
                                .name = name,
                                .body = body,
                                .argument = argument,
                                .started_at = world.now,
                                .turn_at = world.now};
    if (node) {
        process->library = node->library;
        process->next = node->processes;
        node->processes = process;
    }
    if (body)
        set_alarm(process, world.now);
    return process;
}

struct process *find_process(const struct node *node, pid_t pid)
{
    EACH_LINKED(process, node->processes)
    if (process->pid == pid)
        return process;
    return NULL;
}

void end_process(struct process *process, int status)
{
    if (!process || process->has_ended)
        return;
    struct node *node = process->node;

    process->has_ended = true;
    if (node) {
        struct process **link = &node->processes;

        while (*link != process)
            link = &(*link)->next;
        *link = process->next;
        close_descriptors(process);
        slurmguard_free(process->program ? NULL : process->guard);
        if (process->unit && process->unit->pid == process->pid)
            note_exit(node, process->unit, status);
        note_change(node);
    }
    if (process->coroutine) {
        process->coroutine->next_spare = spare;
        spare = process->coroutine;
    }
    if (process == current)
        yield();
    /* An alarm may still point to one that had a body. */
    if (!process->body)
        free(process);
}

void sleep_for(sg_usec duration)
{
    sg_usec until = world.now + duration;

    if (!alarm_count || alarms[0].time > until) {
        world.now = until;
        return;
    }
    set_alarm(current, until);
    yield();
}

void await_change(sg_usec until)
{
    current->awaits_change = true;
    set_alarm(current, until);
    yield();
    current->awaits_change = false;
}

void wake(struct process *process)
{
    process->awaits_change = false;
    set_alarm(process, world.now);
}

void note_change(struct node *node)
{
    EACH_LINKED(process, node->processes)
    if (process->awaits_change)
        wake(process);
}

sg_usec monotonic(const struct node *node, sg_usec time)
{
    return time > node->clock_origin ? time - node->clock_origin : 0;
}

/* libc */

FAKE(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    sg_usec now = ++world.now;

    if (clock != CLOCK_REALTIME)
        now = monotonic(current->node, now);
    *time = (struct timespec){(time_t)(now / SG_SEC), (long)(now % SG_SEC * 1000)};
    return 0;
}

FAKE(time_t, time, time_t *result)
{
    return (time_t)(world.now / SG_SEC);
}

FAKE(int, nanosleep, const struct timespec *duration, struct timespec *left)
{
    sleep_for((sg_usec)duration->tv_sec * SG_SEC + (sg_usec)duration->tv_nsec / 1000);
    return 0;
}

static int count_ready(struct pollfd *watches, nfds_t count)
{
    int ready = 0;

    for (struct pollfd *watch = watches; watch < watches + count; watch++) {
        const struct descriptor *one = descriptor_of(current, watch->fd);
        bool is_ready =
            one && (one->kind == PIDFD ? !find_process(current->node, one->pid) : one->has_events);

        watch->revents = is_ready ? POLLIN : 0;
        ready += is_ready;
    }
    return ready;
}

FAKE(int, poll, struct pollfd *watches, nfds_t count, int milliseconds)
{
    sg_usec due = milliseconds < 0 ? SG_FOREVER : world.now + (sg_usec)milliseconds * SG_MSEC;
    bool may_oversleep = world.oversleep && current->is_runner && !current->has_turn;

    for (;;) {
        sg_usec until = may_oversleep ? world.oversleep(current->node, due) : due;
        int ready = count_ready(watches, count);

        if (ready || world.now >= until)
            return ready;
        await_change(until);
    }
}

FAKE(int, sg_process_watch, pid_t pid)
{
    return find_process(current->node, pid) ? new_descriptor((struct descriptor){PIDFD, .pid = pid})
                                            : fail_with(ESRCH);
}

FAKE(ssize_t, getrandom, void *buffer, size_t size, unsigned flags)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)buffer)[i] = (unsigned char)dice(256);
    return (ssize_t)size;
}

FAKE(pid_t, getpid, void)
{
    return current->pid;
}

FAKE(uid_t, getuid, void)
{
    return 0;
}

FAKE(uid_t, geteuid, void)
{
    return 0;
}

FAKE(int, gethostname, char *name, size_t size)
{
    snprintf(name, size, "%s", current->node->name);
    return 0;
}

FAKE(int, uname, struct utsname *system)
{
    *system = (struct utsname){0};
    SG_FORMAT(system->release, "6.1.%u", current->node->kernel);
    return 0;
}

/* Its name with _FORTIFY_SOURCE. */
int __wrap___poll_chk(struct pollfd *watches, nfds_t count, int milliseconds);
int __wrap___poll_chk(struct pollfd *watches, nfds_t count, int milliseconds)
{
    return __wrap_poll(watches, count, milliseconds);
}
