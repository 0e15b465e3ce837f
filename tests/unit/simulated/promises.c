#include "node.h"
#include "runner/fence_watch.h"

/* What the runner allows a start, beyond the stop timeout. */
#define START_TIME (5 * SG_MINUTE)

static struct controller *const controller = &node.controller;
static struct service *const slurmd = slurmd_service;

/* Nobody can close a race with what happens under their hands, so this is what counts as known. */
bool predates_turn(sg_usec time)
{
    return time && time < node.turn.began_at;
}

static bool is_well(const struct service *service)
{
    if (service != slurmd)
        return service->state == SG_UNIT_RUNNING;
    return slurmd_answers() && controller->registered_pid == slurmd->pid &&
           !controller->is_rejection_ours;
}

/* A start that takes its time is neither this nor well. */
static bool has_failed(const struct service *service)
{
    if (service->state == SG_UNIT_CHANGING)
        return node.now > service->changing_since + START_TIME;
    return service->state != SG_UNIT_RUNNING && (!service->stopped_at || is_kept_down(service));
}

static bool is_node_unwell(void)
{
    return has_failed(slurmd) || node.is_slurmd_mute || controller->is_invalid ||
           controller->is_drained_as_invalid || controller->is_drained || controller->down_since ||
           controller->reboot_issued_at || node.faults[BAD_CONFIG] ||
           (node.has_verify_program && node.faults[VERIFY_FAILS]);
}

void observe(void)
{
    EACH (service, node.services) {
        struct process *process = process_of(service);

        if (is_well(service))
            service->is_ours = false;
        /* Someone else's start is not ours to verify. */
        if (is_well(service) || (service->state == SG_UNIT_RUNNING && !service->is_ours)) {
            process->was_well = true;
            process->was_fresh_and_well |= !service->stale;
        }
        if (has_failed(service))
            service->unwell_at = node.now;
    }
    EACH (maintenance, node.maintenance)
        maintenance->is_unchecked &= !is_well(slurmd);
    if (is_node_unwell())
        node.unwell_at = node.now;
    /* This holds for a fence that was lost too: the next renewal must bring it back. */
    promise(!(slurmd->is_ours || must_stay_closed()) || !controller->fenced_until ||
                node.now < controller->fenced_until ||
                node.renewal_hindered_at >= controller->fenced_at,
            "let the fence expire too early");
}

/* What the administrator starts under our hands, we cannot have planned for. */
bool could_know_slurmd(void)
{
    return slurmd->state == SG_UNIT_RUNNING &&
           (predates_turn(slurmd->started_at) || process_of(slurmd)->is_ours);
}

bool has_just_lost_fence(void)
{
    return controller->fence_lost_at > controller->fenced_at &&
           !predates_turn(controller->fenced_at);
}

void check_disturbance(unsigned harmed)
{
    bool could_close = could_know_slurmd() && !has_just_lost_fence();

    count_if(node.turn.is_forced && has_job(harmed), "effect", "a forced restart costs a job");
    if (node.turn.is_forced)
        return;
    EACH (job, node.jobs)
        promise(!(harmed & PHASE(job->phase)) ||
                    (!could_close && (job->phase != STEPPING || !predates_turn(job->since))),
                "restarted over work");
    promise(is_fenced() || !could_close || !node.wants_fence, "restarted on an open node");
    promise(!is_fenced() || controller->has_slot || !node.has_slots || node.may_lack_slot,
            "restarted without a slot");
    promise(!predates_turn(node.upgrading_since), "restarted during an upgrade");
    promise(!has_known_health_check(), "restarted during a health check");
    promise(!node.turn.is_held || completes_maintenance(), "restarted during a hold");
    EACH (maintenance, node.maintenance)
        promise(!maintenance->is_under_way, "restarted during maintenance");
}

bool is_known(sg_usec time)
{
    return predates_turn(time) || (time && time < controller->shown_at);
}

void check_slurmd_start(void)
{
    if (node.turn.is_forced)
        return;
    promise(!node.returns_to_service || !is_known(controller->down_since),
            "resumed a node that the site had set down");
    promise(!is_known(controller->reboot_pending_since), "risked a reboot that the site ordered");
}

void check_opening(void)
{
    sg_usec failed_at = slurmd->failure_told_at;

    promise(!slurmd->is_ours, "opened the node with slurmd unwell");
    EACH (maintenance, node.maintenance) {
        promise(!maintenance->is_under_way, "opened the node during maintenance");
        promise(!maintenance->has_failed, "opened the node after maintenance had failed");
        promise(!maintenance->is_unchecked || slurmd->administered_at > maintenance->began_at,
                "opened the node unwell after maintenance");
    }
    check_nothing_owed();
    promise(!node.is_unverified, "opened the node before the verify program had passed");
    /* Not even `cancel` lets an update that breaks slurmd go on to the next node. */
    promise(!controller->has_slot || slurmd->state != SG_UNIT_FAILED ||
                failed_at < sg_max(slurmd->active_at, node.closed_at) ||
                node.now + SG_SEC >= failed_at + SG_SLOT_SECONDS * SG_SEC,
            "gave up the slot with slurmd down");
}
