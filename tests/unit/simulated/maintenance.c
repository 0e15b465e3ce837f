#include "node.h"

static struct controller *const controller = &node.controller;

struct maintenance *maintenance_named(const char *name)
{
    EACH (maintenance, node.maintenance)
        if (sg_equal(maintenance->name, name))
            return maintenance;
    return NULL;
}

void request_maintenance(struct maintenance *maintenance, bool if_needed)
{
    struct sg_request *request = &maintenance->request;

    trace("a request for %s%s", maintenance->name, if_needed ? ", if needed" : "");
    if (!maintenance->is_requested)
        *request =
            (struct sg_request){maintenance->name, "", .if_stale = true, .first_at = sg_now()};
    request->if_stale &= if_needed;
    request->last_at = sg_now();
    maintenance->is_requested = maintenance->is_owed = true;
    maintenance->requested_at = node.now;
}

/* Not even `restart --force` excuses any of this. */
void begin_maintenance(struct maintenance *maintenance)
{
    promise(!has_job(ANY_WORK) || has_just_lost_fence(), "began maintenance over work");
    promise(is_fenced() || has_just_lost_fence(), "began maintenance on an open node");
    promise(node.now >= controller->fence_made_at + 6 * SG_SEC,
            "began maintenance before the controller had saved the fence");
    promise(!is_fenced() || controller->is_maintenance_slot || node.may_lack_slot,
            "began maintenance without a slot");
    promise(!predates_turn(node.upgrading_since), "began maintenance during an upgrade");
    promise(!has_known_health_check(), "began maintenance during a health check");
    promise(!node.turn.is_held ||
                (maintenance == &node.maintenance[REBOOT] && completes_maintenance()),
            "began maintenance during a hold");
    if (maintenance != &node.maintenance[REBOOT])
        check_slurmd_start();
    EACH (other, node.maintenance) {
        promise(!other->is_under_way, "began maintenance during other maintenance");
        promise(!other->has_failed || other == maintenance, "began maintenance after a failure");
        count_if(other->successes && other->began_at > node.closed_at, "maintenance",
                 "shares its fence with another");
    }
    maintenance->is_under_way = true;
    maintenance->is_owed = maintenance->has_failed = false;
    maintenance->began_at = node.now;
}

void end_maintenance(struct maintenance *maintenance, const char *cause)
{
    trace("%s has %s", maintenance->name, cause ? "failed" : "ended");
    maintenance->is_under_way = false;
    maintenance->has_failed = cause;
    maintenance->cause = cause;
    maintenance->ended_at = node.now;
    maintenance->is_unchecked = true;
    node.is_unverified = node.has_verify_program;
}

bool must_stay_closed(void)
{
    EACH (maintenance, node.maintenance)
        if (maintenance->is_under_way || maintenance->has_failed || maintenance->is_unchecked)
            return true;
    return false;
}

bool completes_maintenance(void)
{
    EACH (maintenance, node.maintenance)
        if (maintenance->ended_at > node.closed_at)
            return true;
    return false;
}

void note_success(void)
{
    const struct maintenance *reboot = &node.maintenance[REBOOT];

    node.owes_reboot |= (reboot->is_owed && !reboot->request.if_stale) ||
                        (node.reboots_if_needed && node.reboot_need && !node.stays_in_need);
    EACH (service, node.services)
        if (service->stale && service->state == SG_UNIT_RUNNING && !node.stays_stale)
            service->owed_after_pid = service->pid;
}

/* The maintenance has not made it necessary, so a fault may leave it waiting on an open node. */
static bool is_old_and_refused(bool is_requested, const struct sg_request *request)
{
    sg_usec began_at = 0;

    EACH (maintenance, node.maintenance)
        began_at = sg_max(began_at, maintenance->began_at);
    return is_requested && request->if_stale && request->first_at < monotonic(began_at) &&
           sg_max(node.fault_struck_at, node.unwell_at) > node.closed_at;
}

void check_nothing_owed(void)
{
    /* An automatic reboot waits for a finished system with the node open. */
    promise(!node.owes_reboot || node.seen_unfinished_at > node.closed_at ||
                is_old_and_refused(node.maintenance[REBOOT].is_requested,
                                   &node.maintenance[REBOOT].request),
            "opened the node while a reboot was owed");
    node.owes_reboot = false;
    EACH (service, node.services) {
        promise(service->owed_after_pid != service->pid || service->state != SG_UNIT_RUNNING ||
                    service->tried_at > node.closed_at ||
                    is_old_and_refused(service->is_requested, &service->request),
                "opened the node while a restart was owed");
        service->owed_after_pid = 0;
    }
}

void forgive_what_is_owed(void)
{
    node.owes_reboot = false;
    EACH (service, node.services)
        service->owed_after_pid = 0;
}

void accept_failure(void)
{
    struct maintenance *maintenance = node.turn.cancels;

    if (!maintenance || maintenance->is_under_way)
        return;
    forgive_what_is_owed();
    count_if(maintenance->has_failed, "cancel", "accepts a failure");
    node.is_unverified &= maintenance->ended_at < node.closed_at;
    maintenance->has_failed = maintenance->is_unchecked = false;
}

void leave_units_stale(void)
{
    trace("it has replaced a library");
    node.left_stale_at = node.now;
    EACH (service, node.services)
        service->stale = node.now;
}

/* Where that cannot be done now, the scan sees to it. */
static void check_nothing_left_stale(void)
{
    if (node.stays_stale || node.left_stale_at < sg_max(node.fault_struck_at, node.commanded_at))
        return;
    EACH (service, node.services) {
        promise(service->state != SG_UNIT_RUNNING || service->stale != node.left_stale_at ||
                    service->is_requested || node.refuses,
                "forgot a unit that maintenance left stale");
        count_if(service->restarted_at > node.left_stale_at && node.left_stale_at > node.closed_at,
                 "maintenance", "shares its fence with a restart");
    }
}

void check_maintenance_done(const char *name, const char *text)
{
    struct maintenance *maintenance = maintenance_named(name);

    promise(maintenance->successes > 0,
            "told of maintenance twice, or of one that never succeeded");
    promise(!strstr(text, "is well") || !(maintenance->is_unchecked || node.is_unverified),
            "called the node well, though it was not");
    promise(!strstr(text, "rebooted, and is well") || !node.controller.has_changed_reason ||
                node.controller.is_drained_as_invalid,
            "left Slurm's words in the site's reason");
    maintenance->successes--;
    maintenance->done_told_at = node.now;
    maintenance->notices_due++;
    if (node.left_stale_at && node.left_stale_at == maintenance->ended_at &&
        !maintenance->is_under_way)
        check_nothing_left_stale();
}

void check_maintenance_failed(struct maintenance *maintenance, const char *text)
{
    if (count_if(strstr(text, "still needs a reboot"), "failure", "a reboot was in vain")) {
        promise(node.reboot_need, "told of a need for a reboot that there is not");
        check_maintenance_done(maintenance->name, text);
        return;
    }
    if (strstr(text, "started beside it")) {
        promise(controller->fence_lost_at || node.renewal_hindered_at,
                "told of a lost fence that never was");
        check_maintenance_done(maintenance->name, text);
        return;
    }
    maintenance->notices_due++;
    if (count_if(strstr(text, "cannot begin"), "failure", "what is owed stays blocked")) {
        promise(node.now >= maintenance->ended_at + 2 * SG_MINUTE ||
                    node.fault_struck_at >= node.turn.began_at,
                "gave up on what is owed before its time");
        return;
    }
    if (count_if(strstr(text, "is not well after"), "failure", "of the node after maintenance")) {
        promise(!maintenance->has_failed && !maintenance->is_under_way,
                "blamed the node for a failure of maintenance");
        promise(sg_max(node.unwell_at, node.fault_struck_at) >= node.turn.began_at ||
                    slurmd_service->stopped_at ||
                    slurmd_service->administered_at >= node.turn.began_at,
                "called the node unwell after maintenance, though it was well");
        return;
    }
    /* Nothing tells a command that was about to start, or had just ended, from one that was cut. */
    if (count_if(strstr(text, "crashed"), "failure", "maintenance is cut by a crash")) {
        promise(node.booted_at > sg_max(node.closed_at, maintenance->failure_told_at),
                "told of a crash twice, or of one that never was");
    } else if (count_if(strstr(text, "has not rebooted"), "failure", "a reboot does not happen")) {
        promise(!maintenance->successes || node.booted_at < maintenance->requested_at,
                "denied a reboot that has happened");
        promise(!controller->issues_reboot_at, "gave up on a reboot that is about to happen");
    } else {
        promise(maintenance->cause && strstr(text, maintenance->cause),
                "told of a failure of maintenance that never was");
        promise(maintenance->began_at > maintenance->failure_told_at,
                "told of a failure of maintenance twice");
    }
    maintenance->failure_told_at = node.now;
}
