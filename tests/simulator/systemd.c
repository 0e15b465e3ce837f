/* systemd's answers on the bus, and its transient units. services.c runs the others. */
#include "bus.h"

#include <fnmatch.h>
#include <signal.h>

#include "base/spawn.h"

#define PATH_UNIT "slurmguard.path"

static const char *const states[] = {"inactive", "activating", "active", "deactivating", "failed"};
static const char *const jobs[] = {"", "start", "stop", "restart"};

struct unit *find_unit(const struct node *node, const char *name)
{
    EACH_LINKED(unit, node->units)
    if (sg_equal(unit->name, name))
        return unit;
    return NULL;
}

void remove_unit(struct node *node, struct unit *unit)
{
    for (struct unit **link = &node->units; *link; link = &(*link)->next) {
        if (*link == unit) {
            *link = unit->next;
            return;
        }
    }
}

void give_job(struct unit *unit, enum unit_job job)
{
    static uint32_t ids;

    unit->job = job;
    unit->job_id = job ? ++ids : 0;
}

void note_exit(struct node *node, struct unit *unit, int status)
{
    unit->pid = 0;
    unit->status = status;
    unit->process_ended_at = world.now;
    if (unit == &node->runner) {
        unit->state = INACTIVE;
        if (status)
            start_runner(node, world.events_left && dice(8) == 0 ? 10 * SG_MINUTE : SG_SEC);
        watch_paths(node);
    } else if (unit->is_transient && !unit->is_interceptor) {
        give_job(unit, NO_UNIT_JOB);
        unit->state = status == SG_TIMED_OUT ? FAILED : ACTIVE;
        unit->result = status == SG_TIMED_OUT ? "timeout" : "success";
        unit->active_at = world.now;
    }
}

/* Properties */

static const char *sub_state(const struct unit *unit)
{
    return unit->state != ACTIVE ? "dead" : unit->pid ? "running" : "exited";
}

static void put_properties(struct node *node, const char *name, sd_bus_message *reply)
{
    const struct service *service = service_named(node, name);
    const struct unit *found = find_unit(node, name);
    struct unit absent = {.name = found ? "" : text_of("%s", name), .result = "success"};
    const struct unit *unit = found ? found : &absent;
    bool is_masked =
        service && service != SLURMD_OF(node) && strikes(node, PREFLIGHT_FAILS, index_of(service));

    put_open(reply, 'a');
    put(reply, "{sv}{sv}{sv}{sv}{sv}", "Id", "s", unit->name, "LoadState", "s",
        is_masked ? "masked"
        : found   ? "loaded"
                  : "not-found",
        "ActiveState", "s", states[unit->state], "SubState", "s", sub_state(unit), "Result", "s",
        unit->result);
    put(reply, "{sv}{sv}", "MainPID", "u", unit->pid, "Job", "(uo)", unit->job_id, "/");
    put(reply, "{sv}{sv}", "ExecMainCode", "i",
        !unit->process_ended_at ? 0
        : unit->status < 0      ? CLD_KILLED
                                : CLD_EXITED,
        "ExecMainStatus", "i", unit->status < 0 ? SIGKILL : unit->status);
    put(reply, "{sv}", "InactiveExitTimestampMonotonic", "t", monotonic(node, unit->started_at));
    put(reply, "{sv}", "ActiveEnterTimestampMonotonic", "t", monotonic(node, unit->active_at));
    if (service) {
        put(reply, "{sv}{sv}{sv}", "ActiveExitTimestampMonotonic", "t",
            monotonic(node, unit->stopping_at), "ExecMainStartTimestampMonotonic", "t",
            monotonic(node, unit->process_started_at), "ExecMainExitTimestampMonotonic", "t",
            monotonic(node, unit->process_ended_at));
        put(reply, "{sv}{sv}{sv}", "FragmentPath", "s", "/usr/lib/systemd/system/a.service",
            "KillMode", "s", "process", "TimeoutStopUSec", "t", 90 * SG_SEC);
        put(reply, "{sv}{sv}", "StartLimitBurst", "u", world.start_burst, "StartLimitIntervalUSec",
            "t", world.start_interval);
    }
    if (service == SLURMD_OF(node))
        put(reply, "{sv}", "ExecStart", "a(sasb)", 1, "/usr/sbin/slurmd", 0, false);
    put_close(reply);
}

static void put_property(struct node *node, const char *name, const char *property,
                         sd_bus_message *reply)
{
    const struct unit *unit = find_unit(node, name);
    bool is_linked = unit == &SLURMD_OF(node)->unit &&
                     ((world.link && sg_equal(property, "After")) ||
                      (world.link == REQUIRES && sg_equal(property, "Requires")) ||
                      (world.link == STOP_PROPAGATED && sg_equal(property, "StopPropagatedFrom")));

    if (sg_equal(property, "ActiveState") && sg_equal(name, PATH_UNIT))
        put(reply, "v", "s", states[node->watches_paths ? ACTIVE : INACTIVE]);
    else if (sg_equal(property, "ActiveState"))
        put(reply, "v", "s", states[unit ? unit->state : INACTIVE]);
    else if (sg_equal(property, "SubState"))
        put(reply, "v", "s", unit ? sub_state(unit) : "dead");
    else if (sg_equal(property, "MainPID"))
        put(reply, "v", "u", unit ? unit->pid : 0);
    else if (sg_equal(property, "UnitFileState"))
        put(reply, "v", "s", "enabled");
    else
        put(reply, "v", "as", is_linked, node->services[MUNGE].unit.name);
}

static sg_usec manager_time(const struct node *node, const char *property)
{
    if (sg_equal(property, "FinishTimestampMonotonic"))
        return monotonic(node, node->boot_finished_at);
    return sg_equal(property, "UserspaceTimestampMonotonic") ? SG_SEC : 0;
}

/* Lists */

/* Whether the array at `place` is empty, or has a pattern that matches. */
static bool matches(const sd_bus_message *call, size_t place, const char *text)
{
    for (const struct item *item = &call->items[place + 1]; item->type == 's'; item++)
        if (fnmatch(item->text, text, 0) == 0)
            return true;
    return call->items[place + 1].type != 's';
}

static void list_units(struct node *node, const sd_bus_message *call, sd_bus_message *reply)
{
    put_open(reply, 'a');
    EACH_LINKED(unit, node->units)
    if (matches(call, 0, states[unit->state]) && matches(call, place_after(call, 0), unit->name))
        put(reply, "(ssssssouso)", unit->name, unit->description ? unit->description : "", "loaded",
            states[unit->state], sub_state(unit), "", "/", unit->job_id, jobs[unit->job], "/");
    put_close(reply);
}

static void list_jobs(struct node *node, sd_bus_message *reply)
{
    put_open(reply, 'a');
    EACH_LINKED(unit, node->units)
    if (unit->job)
        put(reply, "(usssoo)", unit->job_id, unit->name, jobs[unit->job], "running", "/", "/");
    put_close(reply);
}

/* Transient units */

/* The first value of the next property of that name, from `*place` on; or NULL. */
static const struct item *next_property(const sd_bus_message *call, const char *name, size_t *place)
{
    while (call->items[*place].type == 'r') {
        const struct item *item = &call->items[*place + 1];

        *place = place_after(call, *place);
        if (!sg_equal(item->text, name))
            continue;
        for (item++; strchr("var", item->type);)
            item++;
        return item;
    }
    return NULL;
}

static const struct item *property_in(const sd_bus_message *call, const char *name)
{
    return next_property(call, name, &(size_t){3});
}

static const char *text_in(const sd_bus_message *call, const char *name)
{
    const struct item *item = property_in(call, name);

    return item ? text_of("%s", item->text) : NULL;
}

#define WORDS 16

static void read_command(const sd_bus_message *call, struct unit *unit)
{
    const struct item *word = property_in(call, "ExecStart") + 2, *variable;
    size_t place = 3;

    unit->argv = (const char **)allocate(WORDS * sizeof(char *));
    unit->environment = (const char **)allocate(WORDS * sizeof(char *));
    for (size_t i = 0; i < WORDS - 1 && word->type == 's'; i++)
        unit->argv[i] = text_of("%s", word++->text);
    for (size_t i = 0; i < WORDS - 1 && (variable = next_property(call, "Environment", &place));
         i++)
        unit->environment[i] = text_of("%s", variable->text);
    unit->timeout = property_in(call, "TimeoutStartUSec")->number;
    unit->output_file = text_in(call, "StandardOutputFile");
}

/* As the program run-once does. */
static void take_command_from_file(struct node *node, struct unit *unit)
{
    const char *path = unit->argv[1];
    const struct file *file = find_file(node, path);
    size_t count = 0;

    promise(file, "started a command without its file");
    for (const char *word = file->bytes; word < file->bytes + file->size && count < WORDS - 1;
         word += strlen(word) + 1)
        unit->argv[count++] = text_of("%s", word);
    unit->argv[count] = NULL;
    remove_file(node, path);
}

static void run_unit(void *argument)
{
    struct unit *unit = argument;
    struct program program = {.deadline = world.now + unit->timeout,
                              .environment = unit->environment,
                              .output_file = unit->output_file};

    end_process(current, run_program(&program, unit->argv));
}

/* The promises are checked here, as they go by what the caller could know. */
static void note_start(struct node *node, const char *const *argv)
{
    if (sg_equal(argv[0], "/site/task"))
        begin_maintenance(node, (unsigned)(*argv[1] - 'a'), (unsigned)strtoul(argv[2], NULL, 10));
    else if (sg_ends_with(argv[0], "/packages") && sg_equal(argv[1], "install"))
        begin_maintenance(node, PACKAGES, node->downloaded);
}

static const char *start_transient_unit(struct node *node, const sd_bus_message *call)
{
    const char *folder = text_in(call, "RuntimeDirectory");

    if (find_unit(node, call->items[0].text))
        return "the unit exists";
    if (folder)
        before_effect("starting a command");
    struct unit *unit = allocate(sizeof(*unit));

    *unit = (struct unit){.next = node->units,
                          .name = text_of("%s", call->items[0].text),
                          .description = text_in(call, "Description"),
                          .result = "success",
                          .is_transient = true,
                          .is_interceptor = property_in(call, "PartOf"),
                          .started_at = world.now};
    node->units = unit;
    if (unit->is_interceptor) {
        unit->state = ACTIVE;
        unit->active_at = world.now;
        return NULL;
    }
    read_command(call, unit);
    if (sg_ends_with(unit->argv[0], "/run-once"))
        take_command_from_file(node, unit);
    struct process *process = spawn(node, sg_basename(unit->argv[0]), 1, run_unit, unit);

    process->unit = unit;
    unit->pid = process->pid;
    unit->state = ACTIVATING;
    give_job(unit, START);
    if (folder) {
        trace(node, "starts %s", unit->name);
        put_file(node, text_of("/run/%s", folder), S_IFDIR, "");
        note_start(node, unit->argv);
        after_effect("starting a command");
    }
    return NULL;
}

void stop_transient_unit(struct node *node, struct unit *unit)
{
    if (unit->pid && sg_starts_with(unit->name, "slurmguard-task-")) {
        for (unsigned kind = 0; kind < REBOOT; kind++) {
            if (!node->maintenance[kind].is_under_way || sg_ends_with(unit->argv[1], "download"))
                continue;
            promise(!current->guard, "killed a command of our own");
            end_maintenance(node, kind, "someone has stopped it");
        }
    }
    end_process(find_process(node, unit->pid), SG_NOT_RUN);
    remove_unit(node, unit);
}

/* Jobs */

static const char *start_or_restart(struct service *service, bool is_restart)
{
    before_effect("a restart");
    service->tried_at = world.now;
    if (service->unit.job == STOP)
        return "the transaction is destructive";
    if (!is_changing(service) && is_restart == is_running(service)) {
        check_restart(service);
        begin_job(service, is_restart ? RESTART : START, true);
    }
    after_effect("a restart");
    return NULL;
}

static const char *hang_up(struct service *service)
{
    before_effect("a reload");
    if (!is_running(service))
        return "no main process";
    promise(service == SLURMD_OF(service->node), "reloaded another unit than slurmd");
    check_reload(service->node);
    reload_slurmd(service->node);
    after_effect("a reload");
    return NULL;
}

static const char *reset(struct service *service)
{
    before_effect("a reset of the start count");
    service->starts = 0;
    if (service->unit.state == FAILED) {
        service->unit.state = INACTIVE;
        service->unit.result = "success";
    }
    after_effect("a reset of the start count");
    return NULL;
}

static const char *cancel(struct node *node, uint32_t id)
{
    before_effect("cancelling a job");
    EACH_LINKED(unit, node->units)
    {
        if (unit->job_id != id)
            continue;
        if (unit->is_transient)
            give_job(unit, NO_UNIT_JOB);
        else
            cancel_job(service_named(node, unit->name));
        return NULL;
    }
    return "no such job";
}

static void apply(void *argument)
{
    slurmguard_apply(current->guard);
}

static const char *act_on_unit(struct node *node, const char *method, const char *name)
{
    struct service *service = service_named(node, name);
    struct unit *unit = find_unit(node, name);

    if (service && (sg_equal(method, "StartUnit") || sg_equal(method, "TryRestartUnit")))
        return start_or_restart(service, sg_equal(method, "TryRestartUnit"));
    if (service && sg_equal(method, "KillUnit"))
        return hang_up(service);
    if (sg_equal(method, "ResetFailedUnit"))
        return service ? reset(service) : NULL;
    if (!service && sg_equal(method, "StopUnit") && unit != &node->runner) {
        if (unit)
            stop_transient_unit(node, unit);
    } else if (unit == &node->runner && !sg_equal(method, "StopUnit")) {
        before_effect("waking the runner");
        if (sg_equal(method, "RestartUnit") && unit->pid != current->pid)
            end_process(find_process(node, unit->pid), 0);
        start_runner(node, SG_MSEC);
    } else if (sg_equal(method, "StartUnit") && sg_equal(name, "slurmguard-apply.service")) {
        spawn_ours(node, "apply", apply, NULL);
    } else if (!sg_equal(name, "slurmguard-poll.timer")) {
        not_simulated(text_of("%s for %s", method, name));
    }
    return NULL;
}

const char *answer_call(const sd_bus_message *call, sd_bus_message *reply)
{
    struct node *node = current->node;
    const char *method = call->method;

    if (sg_equal(method, "Get") && call->unit)
        put_property(node, call->unit, call->items[1].text, reply);
    else if (sg_equal(method, "Get"))
        put(reply, "v", "t", manager_time(node, call->items[1].text));
    else if (sg_equal(method, "GetAll"))
        put_properties(node, call->unit, reply);
    else if (sg_equal(method, "GetProcesses")) {
        const struct unit *unit = find_unit(node, call->unit);

        put(reply, "a(sus)", unit && unit->pid, "/", unit ? unit->pid : 0, "");
    } else if (sg_equal(method, "ListUnitsByPatterns"))
        list_units(node, call, reply);
    else if (sg_equal(method, "ListUnitFilesByPatterns"))
        put(reply, "a(ss)", 0);
    else if (sg_equal(method, "ListJobs"))
        list_jobs(node, reply);
    else if (sg_equal(method, "StartTransientUnit"))
        return start_transient_unit(node, call);
    else if (sg_equal(method, "CancelJob"))
        return cancel(node, (uint32_t)call->items[0].number);
    else if (sg_ends_with(method, "Unit"))
        return act_on_unit(node, method, call->items[0].text);
    else
        not_simulated(method);
    return NULL;
}
