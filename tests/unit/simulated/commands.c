#include "node.h"

static struct service *choose_service(void)
{
    return dice(2) ? slurmd_service : &node.services[dice(SERVICE_COUNT)];
}

static enum slurmguard_result traced(enum slurmguard_result result)
{
    trace("it exits %d: %s", result, slurmguard_message(guard));
    return result;
}

static bool is_in_turn(sg_usec time)
{
    return time >= node.turn.began_at;
}

static enum slurmguard_result call_restart(struct service *service, unsigned flags)
{
    node.turn.is_held = false;
    node.turn.is_forced = flags & SLURMGUARD_FORCE;
    node.turn.is_dry_run = flags & SLURMGUARD_DRY_RUN;
    node.may_lack_slot |= node.turn.is_forced && !node.turn.is_dry_run;
    service->is_cancelled &= node.turn.is_dry_run;
    return traced(slurmguard_restart(guard, service->name, flags));
}

static bool has_trouble(void)
{
    EACH (service, node.services)
        if (is_in_turn(service->unwell_at))
            return true;
    return is_in_turn(node.fault_struck_at) || is_in_turn(node.unwell_at) || node.stays_stale ||
           (is_fenced() && node.failed_at > node.closed_at);
}

static void restart_with(struct service *service, unsigned flags)
{
    /* The command sees to an earlier plan first, and its status is that of its own. */
    bool has_earlier_plan = has_progress_file();
    enum slurmguard_result result = call_restart(service, flags);

    if (count_if(result == SLURMGUARD_OK, "restart", "done"))
        promise(is_in_turn(service->done_told_at) ||
                    (flags & SLURMGUARD_FORCE &&
                     is_in_turn(sg_max(service->restarted_at, service->administered_at)) &&
                     strstr(slurmguard_message(guard), "verifies it later")),
                "exit status 0 without a restart");
    if (count_if(result == SLURMGUARD_FAILED, "restart", "failed"))
        promise(has_trouble(), "exit status 4, though nothing went wrong");
    if (count_if(result == SLURMGUARD_INVALID, "restart", "bad configuration"))
        promise(is_in_turn(node.fault_struck_at), "exit status 2 with a sound configuration");
    count_if(result == SLURMGUARD_REFUSED, "restart", "refused");
    count_if(result == SLURMGUARD_CANNOT_TELL, "restart", "cannot tell");
    if (result == SLURMGUARD_OK || result == SLURMGUARD_FAILED) {
        promise(!strstr(slurmguard_message(guard), " refused: ") || has_earlier_plan ||
                    !is_in_turn(service->restarted_at),
                "said \"refused\" after a restart");
        return;
    }
    promise(!is_in_turn(service->restarted_at) || has_earlier_plan ||
                is_in_turn(service->administered_at),
            "exit status 1, 2 or 3 after a restart");
}

static void restart(struct service *service)
{
    restart_with(service, 0);
}

static void force(struct service *service)
{
    restart_with(service, SLURMGUARD_FORCE);
}

/* That it changes nothing is checked before each effect. */
static void try_dry(struct service *service)
{
    bool would = call_restart(service, SLURMGUARD_DRY_RUN) == SLURMGUARD_OK;

    count_if(!would, "dry run", "refused");
    if (!count_if(would, "dry run", "would restart"))
        return;
    EACH (job, node.jobs)
        promise(job->phase != STEPPING || is_in_turn(job->since),
                "a dry run would restart over work");
}

static void try_dry_and_forced(struct service *service)
{
    call_restart(service, SLURMGUARD_DRY_RUN | SLURMGUARD_FORCE);
}

static void reload(struct service *service)
{
    bool has_earlier_plan = has_progress_file();

    node.turn.is_held = false;
    node.is_reload_ordered = true;
    service->is_cancelled = false;

    enum slurmguard_result result = traced(slurmguard_reload(guard, service->name, 0));

    if (count_if(result == SLURMGUARD_OK, "reload", "done"))
        promise(is_in_turn(sg_max(service->reload_told_at, service->done_told_at)),
                "exit status 0 without a reload");
    else if (count_if(result != SLURMGUARD_FAILED, "reload", "refused"))
        promise(!is_in_turn(service->reload_told_at) || has_earlier_plan,
                "exit status 1, 2 or 3 after a reload");
}

static void cancel(struct service *service)
{
    bool was_ours = service->is_ours, was_unverified = node.is_unverified;
    pid_t pid = service->pid;

    /* It gives up an unfinished restart too, and says so. */
    service->is_ours = false;
    service->owed_after_pid = 0;
    node.is_unverified &= service != slurmd_service;
    node.controller.is_rejection_ours &= service != slurmd_service;

    enum slurmguard_result result = traced(slurmguard_cancel(guard, service->name));
    bool is_requested_anew =
        service->is_requested && is_in_turn(node.booted_at + service->request.last_at);

    count_if(result == SLURMGUARD_OK && was_ours, "cancel", "gives up a restart");
    if (count_if(result == SLURMGUARD_OK, "cancel", "done")) {
        promise(!service->is_requested || is_requested_anew, "cancel left the request");
        service->is_cancelled = !is_requested_anew;
    }
    if (count_if(result == SLURMGUARD_FAILED, "cancel", "failed"))
        promise(is_in_turn(node.fault_struck_at), "cancel failed, though nothing went wrong");
    if (count_if(result == SLURMGUARD_REFUSED, "cancel", "refused") && service->pid == pid &&
        !is_in_turn(service->administered_at) && service->state == SG_UNIT_CHANGING) {
        service->is_ours = was_ours;
        node.is_unverified |= was_unverified && service == slurmd_service;
    }
}

static void cancel_maintenance(struct maintenance *maintenance)
{
    bool was_pending = maintenance->is_owed || maintenance->has_failed;

    trace("it is for %s", maintenance->name);
    node.turn.cancels = maintenance;
    node.owes_reboot &= maintenance != &node.maintenance[REBOOT];

    enum slurmguard_result result =
        traced(maintenance == &node.maintenance[REBOOT] ? slurmguard_cancel_reboot(guard)
               : maintenance == &node.maintenance[PACKAGES]
                   ? slurmguard_cancel_packages(guard)
                   : slurmguard_cancel_task(guard, (char[]){maintenance->name[0], '\0'}));

    if (count_if(result == SLURMGUARD_OK, "cancel", "of maintenance is done")) {
        promise(!maintenance->is_under_way, "cancelled maintenance that goes on");
        promise(!maintenance->is_requested || is_in_turn(maintenance->requested_at),
                "cancel left the request");
        promise(!was_pending || !strstr(slurmguard_message(guard), "not pending"),
                "cancel denied that maintenance was pending");
        accept_failure();
    }
    if (result == SLURMGUARD_FAILED)
        promise(is_in_turn(node.fault_struck_at), "cancel failed, though nothing went wrong");
    if (count_if(result == SLURMGUARD_REFUSED, "cancel", "of maintenance is refused"))
        promise(maintenance->is_under_way ||
                    is_in_turn(sg_max(maintenance->ended_at, node.fault_struck_at)) ||
                    node.controller.reboot_pending_since,
                "would not cancel maintenance that is not under way");
}

static void cancel_any_maintenance(struct service *service)
{
    cancel_maintenance(&node.maintenance[dice(MAINTENANCE_COUNT)]);
}

void follow_advice(const char *message)
{
    static const char *const options[MAINTENANCE_COUNT] = {"cancel --task a", "cancel --task b",
                                                           "cancel --task c", "cancel --packages",
                                                           "cancel --reboot"};

    for (unsigned i = 0; i < MAINTENANCE_COUNT; i++) {
        if (!strstr(message, options[i]))
            continue;
        trace("slurmguard %s", options[i]);
        take_turn();
        node.commanded_at = node.now;
        cancel_maintenance(&node.maintenance[i]);
        end_turn();
    }
}

static void hold(struct service *service)
{
    traced(slurmguard_hold(guard, NULL, NULL, dice(2) ? NULL : "5m"));
}

static void release(struct service *service)
{
    traced(slurmguard_release(guard));
}

static const struct {
    const char *name;
    void (*give)(struct service *service);
} commands[] = {
    {"restart", restart},
    {"restart", restart},
    {"restart --force", force},
    {"restart --dry-run", try_dry},
    {"restart --dry-run --force", try_dry_and_forced},
    {"reload", reload},
    {"reload", reload},
    {"cancel", cancel},
    {"cancel", cancel},
    {"cancel maintenance", cancel_any_maintenance},
    {"cancel maintenance", cancel_any_maintenance},
    {"intercept", intercept},
    {"hold", hold},
    {"release", release},
    {"release", release},
};

void give_a_command(void)
{
    unsigned chosen = dice(SG_COUNT(commands));
    struct service *service = choose_service();

    for (unsigned i = 0; i < SG_COUNT(commands); i++)
        count_if(i == chosen, "command", commands[i].name);
    trace("slurmguard %s (%s)", commands[chosen].name, service->name);
    take_turn();
    node.commanded_at = node.now;
    commands[chosen].give(service);
    end_turn();
}

void restart_a_quiet_node(void)
{
    struct service *service = choose_service();

    if (service->state != SG_UNIT_RUNNING || node.stays_stale)
        return;
    let_pass(node.start_interval);
    trace("slurmguard restart (%s)", service->name);
    take_turn();
    restart(service);
    promise(is_in_turn(service->done_told_at), "did not restart a quiet node when told to");
    end_turn();
}
