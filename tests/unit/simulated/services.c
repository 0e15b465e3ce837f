#include "node.h"

static struct service *const munge = &node.services[MUNGE], *const slurmd = slurmd_service;

struct service *service_named(const char *name)
{
    EACH (service, node.services)
        if (sg_equal(service->name, name))
            return service;
    promise(false, "asked for a unit that nobody named");
    return slurmd;
}

unsigned index_of(const struct service *service)
{
    return (unsigned)(service - node.services);
}

struct process *process_of(struct service *service)
{
    return &service->processes[(size_t)service->pid % SG_COUNT(service->processes)];
}

bool slurmd_answers(void)
{
    return slurmd->state == SG_UNIT_RUNNING && !node.is_slurmd_mute &&
           node.now >= node.slurmd_serves_at;
}

bool is_kept_down(const struct service *service)
{
    return service == slurmd && node.link && slurmd->state == SG_UNIT_STOPPED &&
           munge->state == SG_UNIT_FAILED;
}

static void take_down(struct service *service, enum sg_unit_state state, bool is_ours)
{
    service->state = state;
    service->reloads_at = 0;
    service->exited_by_itself = false;
    service->is_ours |= is_ours;
    service->is_cancelled &= !is_ours;
    service->tried_at = node.now;
    if (is_ours)
        service->restarted_at = node.now;
    if (is_ours && service == slurmd)
        node.is_unverified = node.has_verify_program;
}

static void propagate_restart(bool is_ours)
{
    count_if(is_ours && node.link == REQUIRES, "propagated", "a restart");
    count_if(is_ours && node.link == STOP_PROPAGATED, "propagated", "a stop");
    if (node.link == REQUIRES) {
        begin_start(slurmd, is_ours);
    } else if (node.link == STOP_PROPAGATED) {
        trace("slurmd.service stops with it");
        take_down(slurmd, SG_UNIT_STOPPED, is_ours);
        slurmd->is_owed_start = slurmd->is_owed_fresh = false;
    }
}

void begin_start(struct service *service, bool is_ours)
{
    bool is_restart = service->state == SG_UNIT_RUNNING;
    sg_usec length = strikes(STARTS_HANG, index_of(service))   ? 8 * SG_MINUTE
                     : strikes(STARTS_SLOW, index_of(service)) ? dice(80000) * SG_MSEC
                                                               : dice(50) * SG_MSEC;

    take_down(service, SG_UNIT_CHANGING, is_ours);
    service->is_our_start = is_ours;
    service->stopped_at = 0;
    service->changing_since = node.now;
    service->settles_at = node.now + SG_MSEC + length;
    if (service == munge && is_restart && slurmd->state == SG_UNIT_RUNNING)
        propagate_restart(is_ours && could_know_slurmd());
    /* A stop under our hands cannot be told from the one that we were about to cause. */
    if (service == munge && is_restart && is_ours && node.link == STOP_PROPAGATED &&
        !predates_turn(slurmd->stopped_at))
        slurmd->stopped_at = 0;
    if (service != slurmd || node.link != REQUIRES)
        return;
    /* What slurmd pulls in is not down by our doing. */
    if (munge->state == SG_UNIT_FAILED || munge->state == SG_UNIT_STOPPED)
        begin_start(munge, false);
    if (munge->state == SG_UNIT_CHANGING)
        slurmd->settles_at += munge->settles_at - node.now;
}

static void replace_process(struct service *service, bool is_ours, bool is_reload)
{
    service->pid++;
    *process_of(service) =
        (struct process){.started_at = node.now, .is_ours = is_ours, .is_from_reload = is_reload};
    service->stale = node.stays_stale;
    service->is_owed_fresh = false;
    if (service != slurmd)
        return;
    node.is_slurmd_mute = strikes(STARTS_MUTE, SLURMD);
    node.slurmd_serves_at = node.now + dice(node.has_health_check ? 55000 : 20) * SG_MSEC;
}

static bool hits_start_limit(struct service *service)
{
    if (node.now > service->counted_since + node.start_interval) {
        service->counted_since = node.now;
        service->starts = 0;
    }
    return count_if(++service->starts > node.start_burst, "systemd", "a start limit is hit");
}

static void finish_start(struct service *service)
{
    service->is_owed_start = service->is_owed_fresh = false;
    if (count_if(service == slurmd && node.link == REQUIRES && munge->state == SG_UNIT_FAILED,
                 "systemd", "munge's failure keeps slurmd down")) {
        trace("%s stays down", service->name);
        service->state = SG_UNIT_STOPPED;
        service->is_ours &= service->is_our_start;
    } else if (hits_start_limit(service)) {
        trace("%s has hit its start limit", service->name);
        promise(!service->is_our_start, "ran a unit into its start limit");
        service->state = SG_UNIT_FAILED;
    } else if (strikes(STARTS_FAIL, index_of(service))) {
        trace("%s has failed", service->name);
        service->state = SG_UNIT_FAILED;
        service->started_at = node.now;
    } else {
        replace_process(service, service->is_our_start, false);
        trace("%s is up as PID %d", service->name, service->pid);
        service->state = SG_UNIT_RUNNING;
        service->started_at = service->active_at = node.now;
    }
}

static void finish_reload(void)
{
    /* Reloads are too rare to wait for the fault. */
    bool fails = strikes(STARTS_FAIL, SLURMD) || (node.events_left && dice(2) == 0);

    slurmd->reloads_at = 0;
    if (count_if(fails && dice(2) == 0, "reload", "systemd loses slurmd")) {
        trace("systemd loses the reloading slurmd");
        take_down(slurmd, SG_UNIT_STOPPED, true);
        slurmd->exited_by_itself = true;
        slurmd->is_owed_start = slurmd->is_owed_fresh = false;
    } else if (count_if(fails, "reload", "the old slurmd carries on")) {
        trace("the old slurmd carries on");
        slurmd->has_failed_reload = true;
    } else {
        replace_process(slurmd, true, true);
        trace("slurmd has reloaded as PID %d", slurmd->pid);
        slurmd->is_ours = true;
    }
}

void run_services(void)
{
    EACH (service, node.services)
        if (service->state == SG_UNIT_CHANGING && node.now >= service->settles_at)
            finish_start(service);
    if (slurmd->reloads_at && node.now >= slurmd->reloads_at)
        finish_reload();
}

sg_usec next_service_change(void)
{
    sg_usec next = slurmd->reloads_at ? slurmd->reloads_at : SG_FOREVER;

    EACH (service, node.services)
        if (service->state == SG_UNIT_CHANGING)
            next = sg_min(next, service->settles_at);
    return node.slurmd_serves_at > node.now ? sg_min(next, node.slurmd_serves_at) : next;
}

void administer(struct service *service, bool stops)
{
    if (service->state == SG_UNIT_CHANGING)
        return;
    /* From here on it is the administrator's. */
    service->administered_at = node.now;
    service->is_ours = false;
    node.is_unverified &= service != slurmd;
    if (service->state == SG_UNIT_RUNNING && stops) {
        trace("the administrator stops %s", service->name);
        take_down(service, SG_UNIT_STOPPED, false);
        service->stopped_at = node.now;
        service->ever_stopped = true;
        service->is_owed_start = service->is_owed_fresh = false;
    } else {
        trace("the administrator starts %s anew", service->name);
        begin_start(service, false);
    }
}

void administer_a_unit(void)
{
    struct service *service = dice(3) ? slurmd : &node.services[ALPHA];

    administer(service, dice(2));
}

void start_after_boot(struct service *service)
{
    service->state = SG_UNIT_STOPPED;
    service->is_requested = service->is_owed_start = service->is_owed_fresh = false;
    service->starts = 0;
    begin_start(service, false);
}
