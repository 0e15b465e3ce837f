/* munge, alpha and slurmd as systemd runs them, with the interceptors before slurmd's stop. */
#include "world.h"

struct service *service_named(struct node *node, const char *name)
{
    EACH (service, node->services)
        if (sg_equal(service->unit.name, name))
            return service;
    return NULL;
}

unsigned index_of(const struct service *service)
{
    return (unsigned)(service - service->node->services);
}

struct instance *instance_of(struct service *service)
{
    return &service->instances[(service->instance_count - 1) % SG_COUNT(service->instances)];
}

bool is_changing(const struct service *service)
{
    return service->unit.job;
}

bool is_running(const struct service *service)
{
    return service->unit.state == ACTIVE && !service->unit.job;
}

bool is_stale(const struct service *service)
{
    const struct process *process = find_process(service->node, service->unit.pid);

    return process && (world.stays_stale || process->library != service->node->library);
}

bool is_kept_down(const struct service *service)
{
    return index_of(service) == SLURMD && world.link && service->unit.state == INACTIVE &&
           service->node->services[MUNGE].unit.state == FAILED;
}

bool slurmd_answers(const struct node *node)
{
    return SLURMD_OF(node)->unit.state == ACTIVE && !node->is_slurmd_mute &&
           world.now >= node->slurmd_serves_at;
}

static void serve(void *argument)
{
    struct node *node = argument;

    sleep_for(node->slurmd_serves_at - sg_min(world.now, node->slurmd_serves_at));
    register_slurmd(node);
}

static void replace_process(struct service *service, bool is_ours, bool is_reload)
{
    static const char *const names[] = {"munged", "alpha", "slurmd"};
    struct node *node = service->node;
    struct process *old = find_process(node, service->unit.pid);
    struct process *process = spawn(node, names[index_of(service)], 1, NULL, NULL);

    process->unit = &service->unit;
    service->unit.pid = process->pid;
    service->unit.process_started_at = world.now;
    service->unit.process_ended_at = 0;
    end_process(old, 0);
    service->instance_count++;
    *instance_of(service) = (struct instance){.pid = process->pid,
                                              .started_at = world.now,
                                              .is_ours = is_ours,
                                              .is_from_reload = is_reload};
    service->is_owed_fresh = false;
    if (service != SLURMD_OF(node))
        return;
    node->is_slurmd_mute = strikes(node, STARTS_MUTE, SLURMD);
    node->slurmd_serves_at = world.now + dice(world.has_health_check ? 55000 : 20) * SG_MSEC;
    spawn(node, "slurmd's start", 0, serve, node);
}

void set_running(struct service *service)
{
    replace_process(service, false, false);
    instance_of(service)->is_told = true;
    service->unit.state = ACTIVE;
    service->unit.started_at = service->unit.active_at = world.now;
}

static void intercept(void *argument)
{
    enum slurmguard_result result = slurmguard_intercept(current->guard, "slurmd.service");

    trace(current->node, "exits %d: %s", result, slurmguard_message(current->guard));
    count_if(result == SLURMGUARD_REFUSED, "intercept", "defers");
}

/* An interceptor is part of slurmd's unit and ordered after it, so it is stopped first. */
static void stop_interceptor(void *argument)
{
    struct unit *unit = argument;
    struct node *node = current->node;
    struct process *process = spawn_ours(node, "intercept", intercept, NULL);

    process->unit = unit;
    await_end(node, process->pid);
    if (unit->job == RESTART) {
        unit->state = ACTIVE;
        give_job(unit, NO_UNIT_JOB);
    } else {
        remove_unit(node, unit);
    }
}

static bool has_stopping_interceptor(const struct node *node)
{
    EACH_LINKED(unit, node->units)
    if (unit->is_interceptor && unit->state == DEACTIVATING)
        return true;
    return false;
}

static void pass_interceptors(struct service *slurmd)
{
    struct node *node = slurmd->node;
    sg_usec asked_at = world.now;
    bool is_intercepted = false;

    EACH_LINKED(unit, node->units)
    {
        if (!unit->is_interceptor || unit->state != ACTIVE)
            continue;
        is_intercepted = true;
        unit->state = DEACTIVATING;
        give_job(unit, slurmd->unit.job);
        spawn(node, "an interceptor's stop", 0, stop_interceptor, unit);
    }
    while (has_stopping_interceptor(node))
        await_change(SG_FOREVER);
    if (!is_intercepted || slurmd->is_our_job || slurmd->unit.job != RESTART)
        return;
    count_if(true, "intercept", "lets through");
    /* Nothing tells this restart from the forced one that is about to be made. */
    if (progress_has(node, "is_forced"))
        return;
    EACH (job, node->jobs)
        promise(job->phase != STEPPING || job->since > asked_at || node->fault_struck_at > asked_at,
                "let a restart through over a step");
}

static void take_over(struct service *service)
{
    struct node *node = service->node;

    service->is_ours = service->is_our_job;
    service->tried_at = world.now;
    if (service->is_our_job)
        service->restarted_at = world.now;
    else
        service->administered_at = world.now;
    if (service == SLURMD_OF(node))
        node->is_unverified = world.has_verify_program && service->is_our_job;
}

static void stop(struct service *service)
{
    struct node *node = service->node;
    const struct service *slurmd = SLURMD_OF(node);
    struct unit *unit = &service->unit;

    if (service == slurmd)
        pass_interceptors(service);
    while (index_of(service) == MUNGE && world.link && slurmd->unit.job && slurmd->unit.pid &&
           slurmd->unit.job != START)
        await_change(SG_FOREVER);
    take_over(service);
    unit->state = DEACTIVATING;
    unit->stopping_at = world.now;
    service->is_reloading = false;
    service->is_owed_start = service->is_owed_fresh = false;
    sleep_for(SG_MSEC);
    unit->state = INACTIVE;
    end_process(find_process(node, unit->pid), 0);
    trace(node, "%s has stopped", unit->name);
}

static bool hits_start_limit(struct service *service)
{
    if (world.now > service->counted_since + world.start_interval) {
        service->counted_since = world.now;
        service->starts = 0;
    }
    return count_if(++service->starts > world.start_burst, "systemd", "a start limit is hit");
}

static void fail(struct service *service, const char *result)
{
    trace(service->node, "%s has failed: %s", service->unit.name, result);
    service->unit.state = FAILED;
    service->unit.result = result;
}

void crash_service(struct service *service)
{
    end_process(find_process(service->node, service->unit.pid), 0);
    service->tried_at = world.now;
    fail(service, "core-dump");
}

static void start(struct service *service)
{
    struct node *node = service->node;
    const struct service *munge = &node->services[MUNGE];
    struct unit *unit = &service->unit;
    bool follows_munge = service == SLURMD_OF(node) && world.link;

    while ((follows_munge && is_changing(munge)) ||
           (service == SLURMD_OF(node) && find_process(node, node->closing)))
        await_change(SG_FOREVER);
    service->is_owed_start = service->is_owed_fresh = false;
    if (count_if(follows_munge && world.link == REQUIRES && munge->unit.state != ACTIVE, "systemd",
                 "munge's failure keeps slurmd down")) {
        trace(node, "%s stays down", unit->name);
        return;
    }
    if (hits_start_limit(service)) {
        /* One that is there already loses nothing if its count could not be reset. */
        promise(!service->is_our_job || (sg_equal(unit->result, "start-limit-hit") &&
                                         node->fault_struck_at + SG_SEC > world.now),
                "ran a unit into its start limit");
        fail(service, "start-limit-hit");
        return;
    }
    unit->state = ACTIVATING;
    unit->result = "success";
    unit->started_at = world.now;
    sleep_for(strikes(node, STARTS_HANG, index_of(service))   ? 8 * SG_MINUTE
              : strikes(node, STARTS_SLOW, index_of(service)) ? dice(80000) * SG_MSEC
                                                              : dice(50) * SG_MSEC);
    service->is_owed_start = service->is_owed_fresh = false;
    if (strikes(node, STARTS_FAIL, index_of(service))) {
        fail(service, "exit-code");
        return;
    }
    replace_process(service, service->is_our_job, false);
    trace(node, "%s is up as PID %d", unit->name, unit->pid);
    unit->state = ACTIVE;
    unit->active_at = world.now;
}

static void carry_out_job(void *argument)
{
    struct service *service = argument;

    if (service->unit.job == START)
        take_over(service);
    else
        stop(service);
    if (service->unit.job != STOP) {
        service->unit.job = START;
        start(service);
    }
    give_job(&service->unit, NO_UNIT_JOB);
    observe(service->node);
}

static void propagate(struct service *munge, bool is_ours)
{
    struct service *slurmd = SLURMD_OF(munge->node);

    if (!world.link || !is_running(slurmd))
        return;
    count_if(is_ours && world.link == REQUIRES, "propagated", "a restart");
    count_if(is_ours && world.link == STOP_PROPAGATED, "propagated", "a stop");
    begin_job(slurmd, world.link == REQUIRES ? RESTART : STOP,
              is_ours && could_know_slurmd(munge->node));
}

void begin_job(struct service *service, enum unit_job job, bool is_ours)
{
    struct node *node = service->node;
    struct service *munge = &node->services[MUNGE];

    if (job == RESTART && service->unit.state != ACTIVE)
        job = START;
    if (job != STOP)
        service->stopped_at = 0;
    /* A `cancel` finishes a start that is owed, and gives that up too if it fails. */
    service->is_our_job =
        is_ours && !(service->is_being_cancelled && current->pid == service->node->administrator);
    service->is_cancelled &= !is_ours;
    give_job(&service->unit, job);
    if (service == munge && job == RESTART)
        propagate(munge, is_ours);
    /* What slurmd pulls in is not down by our doing. */
    if (service == SLURMD_OF(node) && job != STOP && world.link == REQUIRES &&
        munge->unit.state != ACTIVE && !is_changing(munge)) {
        bool was_ours = munge->is_ours;

        begin_job(munge, START, false);
        munge->is_our_job = was_ours && is_ours;
    }
    service->worker = spawn(node, "a job of systemd's", 0, carry_out_job, service);
}

/* A job that has begun to stop the unit goes on. */
void cancel_job(struct service *service)
{
    if (service->unit.state != ACTIVE)
        return;
    trace(service->node, "the job for %s is cancelled", service->unit.name);
    give_job(&service->unit, NO_UNIT_JOB);
    service->stopped_at = 0;
    service->restarted_by = 0;
    end_process(service->worker, 0);
}

void lose_reloading_slurmd(struct node *node)
{
    struct service *slurmd = SLURMD_OF(node);

    trace(node, "systemd loses the reloading slurmd");
    slurmd->is_reloading = false;
    slurmd->is_our_job = true;
    take_over(slurmd);
    end_process(find_process(node, slurmd->unit.pid), 0);
    slurmd->unit.state = INACTIVE;
    slurmd->unit.stopping_at = world.now;
    slurmd->is_owed_start = slurmd->is_owed_fresh = false;
}

static void reload(void *argument)
{
    struct service *slurmd = argument;
    struct node *node = slurmd->node;

    sleep_for(world.reload_time + (1 + dice(50)) * SG_MSEC);
    if (!slurmd->is_reloading)
        return;
    /* Reloads are too rare to wait for the fault. */
    bool fails = strikes(node, STARTS_FAIL, SLURMD) || (world.events_left && dice(2) == 0);

    slurmd->is_reloading = false;
    if (count_if(fails && world.events_left && !is_changing(slurmd) && dice(2) == 0, "reload",
                 "systemd loses slurmd")) {
        lose_reloading_slurmd(node);
    } else if (count_if(fails, "reload", "the old slurmd carries on")) {
        trace(node, "the old slurmd carries on");
        slurmd->has_failed_reload = true;
    } else {
        replace_process(slurmd, true, true);
        trace(node, "slurmd has reloaded as PID %d", slurmd->unit.pid);
        slurmd->is_ours = true;
    }
    observe(node);
}

void reload_slurmd(struct node *node)
{
    SLURMD_OF(node)->is_reloading = true;
    SLURMD_OF(node)->tried_at = world.now;
    spawn(node, "slurmd's reload", 0, reload, SLURMD_OF(node));
}

void administer(struct service *service, enum unit_job job)
{
    if (is_changing(service))
        return;
    if (job == STOP && is_running(service)) {
        trace(service->node, "the administrator stops %s", service->unit.name);
        service->stopped_at = world.now;
        service->was_ever_stopped = true;
    } else {
        trace(service->node, "the administrator restarts %s", service->unit.name);
        job = RESTART;
        service->node->may_lack_slot |= world.intercepts;
        service->is_cancelled &= !world.intercepts;
    }
    service->administered_at = world.now;
    begin_job(service, job, false);
}
