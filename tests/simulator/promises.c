/* What must hold when slurmguard disturbs or opens a node. */
#include "world.h"

/* What the runner allows a start, beyond the stop timeout. */
#define START_TIME (5 * SG_MINUTE)
#define SLOT_LIFE SG_HOUR

/* Nobody can close a race with what happens under their hands, so this is what counts as known. */
bool predates_turn(sg_usec time)
{
    return time && time < current->turn_at;
}

bool is_known(const struct node *node, sg_usec time)
{
    /* The gate's look counts for a second, whatever else is asked meanwhile. */
    return predates_turn(time) ||
           (time && time < node->record.shown_at && time + SG_SEC < world.now);
}

static bool is_well(const struct service *service)
{
    const struct node *node = service->node;

    if (service != SLURMD_OF(node))
        return is_running(service);
    return is_running(service) && slurmd_answers(node) &&
           node->record.registered_pid == service->unit.pid && !node->record.is_rejection_ours;
}

/* A start that takes its time is neither this nor well. */
static bool has_failed(const struct service *service)
{
    if (is_changing(service))
        return world.now > service->tried_at + START_TIME;
    return !is_running(service) && (!service->stopped_at || is_kept_down(service));
}

static bool is_unwell(const struct node *node)
{
    const struct record *record = &node->record;

    return has_failed(SLURMD_OF(node)) || node->is_slurmd_mute || record->is_invalid ||
           is_drained(node) || record->down_since || record->reboot_issued_at ||
           (node->fenced_until && node->undrained_at > node->closed_at) ||
           node->faults[BAD_CONFIG] || (world.has_verify_program && node->faults[VERIFY_FAILS]);
}

void observe(struct node *node)
{
    observe_gap(node);
    if (!node->is_up)
        return;
    EACH (service, node->services) {
        struct instance *instance = instance_of(service);

        if (is_well(service))
            service->is_ours = false;
        /* Someone else's start is not ours to verify. */
        if (is_running(service) && !service->is_ours) {
            instance->was_well = true;
            instance->was_fresh_and_well = instance->was_fresh_and_well || !is_stale(service);
        }
        if (has_failed(service))
            service->unwell_at = world.now;
    }
    if (is_well(SLURMD_OF(node)))
        EACH (maintenance, node->maintenance)
            maintenance->is_unchecked = false;
    if (is_unwell(node))
        node->unwell_at = world.now;
    if (!node->fenced_until || world.now < node->fenced_until)
        return;
    /* This holds for a fence that was lost too: the next renewal must bring it back. */
    if (SLURMD_OF(node)->is_ours || must_stay_closed(node))
        promise(node->renewal_hindered_at >= node->fenced_at, "let the fence expire too early");
    node->may_lack_slot = true;
}

/* What the administrator starts under our hands, we cannot have planned for. */
bool could_know_slurmd(struct node *node)
{
    struct service *slurmd = SLURMD_OF(node);

    return is_running(slurmd) &&
           (predates_turn(slurmd->unit.active_at) || instance_of(slurmd)->is_ours);
}

bool has_just_lost_fence(const struct node *node)
{
    return node->fence_lost_at > node->fence_made_at && !predates_turn(node->fence_lost_at);
}

/* One whose slurmd has gone is an orphan, and no longer work. */
bool has_known_script(const struct node *node, pid_t pid)
{
    const struct process *script = find_process(node, pid);

    return script && script->parent == SLURMD_OF(node)->unit.pid &&
           predates_turn(script->started_at);
}

/* One that runs out may do so under our hands. */
static bool is_in_force(const struct hold *hold, sg_usec decided_at)
{
    return hold->since && hold->since < decided_at && hold->until > world.now + 2 * SG_SEC;
}

void check_hold(struct node *node, bool completes)
{
    if (!current->is_runner || completes)
        return;
    promise(!is_in_force(&node->own_hold, current->turn_at), "acted during a hold");
    promise(!node->is_closed_by_runner || !is_fenced(node) ||
                !is_in_force(&node->central_hold, node->closing_turn_at),
            "acted during a hold on the controller");
}

void check_slots(struct node *node, enum outage outage)
{
    unsigned limit = outage == OUT_FOR_RESTART ? world.restart_slots : world.maintenance_slots;
    unsigned others = 0;

    if (node->outage || !is_fenced(node) || node->may_lack_slot ||
        (node->is_closed_unplanned && !node->has_slot))
        return;
    /* The nodes of one job go together, once their update has passed. */
    if (outage == OUT_FOR_MAINTENANCE && world.has_trials && node->had_multi_node_job)
        limit = 0;
    node->outage = outage;
    EACH_NODE(other)
    others += other != node && other->outage == outage && other->fenced_until && is_fenced(other) &&
              !other->may_lack_slot &&
              !(outage == OUT_FOR_MAINTENANCE && world.has_trials && other->had_multi_node_job);
    count_if(others, "cluster", "several nodes are out");
    promise(!limit || others < limit, "took more nodes out than max_concurrent");
}

/* We are about to do what costs the jobs in these phases. */
static void check_disturbance(struct node *node, unsigned harmed)
{
    bool could_close = could_know_slurmd(node) && !has_just_lost_fence(node);

    count_if(current->is_forced && has_job(node, harmed), "effect", "a forced restart costs a job");
    if (current->is_forced)
        return;
    EACH (job, node->jobs)
        promise(!(harmed & PHASE(job->phase)) ||
                    (!could_close && (job->phase != STEPPING || !predates_turn(job->since))),
                "restarted over work");
    promise(is_fenced(node) || !could_close || world.lacks_fence, "restarted on an open node");
    promise(!predates_turn(node->upgrading_since), "restarted during an upgrade");
    promise(!has_known_script(node, node->health_check), "restarted during a health check");
    EACH (maintenance, node->maintenance)
        promise(!maintenance->is_under_way, "restarted during maintenance");
    check_hold(node, completes_maintenance(node));
    check_slots(node, is_closed_for_maintenance(node) ? OUT_FOR_MAINTENANCE : OUT_FOR_RESTART);
}

void check_slurmd_start(struct node *node)
{
    if (current->is_forced)
        return;
    promise(!world.returns_to_service || !is_known(node, node->record.down_since),
            "resumed a node that the site had set down");
    promise(!is_known(node, node->record.reboot_pending_since),
            "risked a reboot that the site ordered");
}

void check_restart(struct service *service)
{
    struct node *node = service->node;
    struct service *slurmd = SLURMD_OF(node);
    bool reaches_slurmd = index_of(service) == MUNGE && is_running(service);

    trace(node, "%s %s", is_running(service) ? "restarts" : "starts", service->unit.name);
    count_if(!is_running(service), "effect", "a unit that is down is started");
    if (is_running(service))
        check_disturbance(node, ANY_WORK);
    if (service == slurmd || (reaches_slurmd && could_know_slurmd(node) && world.link == REQUIRES))
        check_slurmd_start(node);
    promise(!predates_turn(service->stopped_at), "started what was to stay stopped");
    promise(!service->is_cancelled, "made a restart that was cancelled");
    service->restarted_by = current->pid;
    /* A stop under our hands cannot be told from the one that we are about to cause. */
    if (reaches_slurmd && world.link == STOP_PROPAGATED && !predates_turn(slurmd->stopped_at))
        slurmd->stopped_at = 0;
}

void check_reload(struct node *node)
{
    trace(node, "reloads slurmd");
    promise(world.may_reload || node->is_reload_ordered, "reloaded unasked");
    promise(!SLURMD_OF(node)->is_cancelled, "made a reload that was cancelled");
    EACH (job, node->jobs)
        promise(job->phase != IN_EPILOG || !has_known_script(node, job->pid),
                "reloaded over an epilog");
    check_disturbance(node, 0);
    check_slurmd_start(node);
    SLURMD_OF(node)->restarted_by = current->pid;
}

void check_opening(struct node *node)
{
    struct service *slurmd = SLURMD_OF(node);
    sg_usec failed_at = slurmd->failure_told_at;

    promise(!slurmd->is_ours, "opened the node with slurmd unwell");
    EACH (maintenance, node->maintenance) {
        promise(!maintenance->is_under_way, "opened the node during maintenance");
        promise(!maintenance->has_failed, "opened the node after maintenance had failed");
        promise(!maintenance->is_unchecked || slurmd->administered_at > maintenance->began_at,
                "opened the node unwell after maintenance");
    }
    check_nothing_owed(node);
    promise(!node->is_unverified, "opened the node before the verify program had passed");
    /* Not even `cancel` lets an update that breaks slurmd go on to the next node. */
    promise(node->outage != OUT_FOR_RESTART || !world.restart_slots || node->may_lack_slot ||
                slurmd->unit.state != FAILED ||
                failed_at < sg_max(slurmd->unit.active_at, node->closed_at) ||
                world.now + SG_SEC >= failed_at + SLOT_LIFE,
            "gave up the slot with slurmd down");
    node->outage = IN_SERVICE;
}

/* A `cancel` gives up an unfinished restart too, and may do so even if it is then killed. */
void note_turn(struct node *node)
{
    EACH (service, node->services) {
        if (!service->is_being_cancelled || current->pid != node->administrator)
            continue;
        /* Giving up the last restart opens the node as it is. */
        node->is_unverified &= service != SLURMD_OF(node) && service->tried_at < node->closed_at;
        service->is_ours = service->is_our_job = false;
        service->owed_after_pid = 0;
        node->record.is_rejection_ours &= service != SLURMD_OF(node);
    }
    if (!current->found_progress && !node->fenced_until && current->is_runner &&
        !find_process(node, node->administrator) && !is_changing(SLURMD_OF(node)))
        node->may_lack_slot = node->is_reload_ordered = false;
}

/* A fence or slot from before the boot is taken for a reboot's, and that boot may be told of. */
void note_plan(struct node *node, const char *progress)
{
    struct maintenance *reboot = &node->maintenance[REBOOT];

    if (!current->found_progress && strstr(progress, "\"kind\":\"reboot\"") &&
        node->booted_at > reboot->done_told_at &&
        (current->pid == node->scan || sg_equal(current->name, "poll")))
        reboot->successes += !reboot->successes;
}

void note_request(struct node *node, const char *name)
{
    struct service *service = service_named(node, name);
    struct maintenance *maintenance = maintenance_named(node, name);

    node->filed_at = world.now;
    /* An upgrade needs its download. A runner that cannot store cannot stop its clock. */
    if (!sg_equal(name, "packages") || world.possible_faults & (1U << DISK_FULL | 1U << READ_ONLY))
        note_doable_request(node);
    if (service)
        service->is_cancelled = false;
    /* Each keeps the time of the first that has not been met. */
    if (service && service->requested_at <= service->unit.started_at)
        service->requested_at = world.now;
    if (maintenance && maintenance->requested_at <= node->booted_at)
        maintenance->requested_at = world.now;
}
