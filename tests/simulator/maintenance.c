/* The promises about tasks, upgrades and reboots, from their request to their messages. */
#include "world.h"

/* The controller needs this time to save a fence. */
#define SAVE_TIME (6 * SG_SEC)

/* The node that took each version, or each task, first. */
static struct trial {
    const struct node *node;
    sg_usec began_at, succeeded_at;
    bool has_failed;
} trials[3][1024];

struct trials {
    struct trial *at[2];
};

/* Those of the maintenance that the node has last begun. */
static struct trials *trials_of(const struct node *node, unsigned kind)
{
    static struct trials begun[8][MAINTENANCE_COUNT];

    return &begun[(size_t)(node - world.nodes) % SG_COUNT(begun)][kind];
}

static struct trial *trial_of(unsigned row, unsigned update)
{
    return &trials[row][update % SG_COUNT(*trials)];
}

struct maintenance *maintenance_named(struct node *node, const char *name)
{
    EACH (maintenance, node->maintenance)
        if (sg_equal(maintenance->name, name))
            return maintenance;
    return NULL;
}

/* Whether the controller has lost the marker, and the trial's node may not have put it back. */
static bool may_be_forgotten(const struct trial *trial)
{
    const struct node *first = trial->node;

    return world.reservations_lost_at + SG_MINUTE > trial->began_at &&
           (!first->boot_finished_at || world.kills_at_effects ||
            sg_max(sg_max(first->fault_struck_at, first->commanded_at), first->booted_at) >=
                trial->began_at);
}

static void check_trial(const struct node *node, struct trial *trial)
{
    if (!trial->node || (trial->node == node && !trial->succeeded_at))
        *trial = (struct trial){node, world.now, 0, trial->has_failed};
    if (trial->node == node || may_be_forgotten(trial))
        return;
    count_if(true, "cluster", "a node follows a trial");
    promise(trial->succeeded_at && world.now + SG_SEC >= trial->succeeded_at + world.soak,
            "took an update before it had passed its trial");
    promise(trial->node->reported_pass_at >= trial->succeeded_at,
            "took an update whose node had not reported a pass");
    promise(!trial->has_failed, "took an update that had failed its trial");
}

void forget_trial_of_tools(void)
{
    *trial_of(TOOLS, world.offered_tools) = (struct trial){0};
}

/* What a node writes of its own trials. */
void note_marker(struct node *node, const char *record)
{
    if (strstr(record, text_of("state: passed; nodes: %s;", node->name)))
        node->reported_pass_at = world.now;
    if (!strstr(record, text_of("state: failed; nodes: %s;", node->name)))
        return;
    for (unsigned row = DRIVER; row <= TOOLS; row++) {
        const char *field = row == DRIVER ? "update: driver " : "update: tools ";
        const char *update = strstr(record, field);

        if (update)
            trial_of(row, (unsigned)strtoul(update + strlen(field), NULL, 10))->has_failed = true;
    }
}

void check_no_failed_soak(const struct node *node)
{
    sg_usec excused_at = sg_max(sg_max(node->commanded_at, node->fault_struck_at),
                                sg_max(node->fence_lost_at, node->booted_at));

    promise(!node->failed_soak_at || world.now < node->failed_soak_at + SG_MINUTE ||
                excused_at >= node->failed_soak_at,
            "left a node open after it had failed its trial");
}

static void check_trials(const struct node *node, unsigned kind, unsigned update)
{
    struct trials begun = {{kind < PACKAGES ? trial_of(0, update) : NULL}};

    if (kind == PACKAGES && node->planned & DRIVER && node->downloaded > node->installed)
        begun.at[0] = trial_of(DRIVER, node->downloaded);
    if (kind == PACKAGES && node->planned & TOOLS && node->tools.downloaded > node->tools.installed)
        begun.at[1] = trial_of(TOOLS, node->tools.downloaded);
    *trials_of(node, kind) = begun;
    EACH (trial, begun.at)
        if (*trial)
            check_trial(node, *trial);
}

bool progress_contains(const struct node *node, const char *text)
{
    const struct file *progress = find_file(node, STATE_DIR "/progress");

    return progress && memmem(progress->bytes, progress->size, text, strlen(text));
}

bool progress_has(const struct node *node, const char *flag)
{
    return progress_contains(node, text_of("\"%s\":true", flag));
}

bool is_closed_for_maintenance(const struct node *node)
{
    return progress_has(node, "fence.is_for_maintenance");
}

static void check_task(struct node *node, struct maintenance *task, unsigned number)
{
    promise(number > task->begun, "ran a task twice");
    promise(number > task->withdrawn, "ran a task that was withdrawn");
    /* After a failure nothing else can run, so the new try goes first. */
    if (count_if(node->failed_at > node->closed_at || progress_has(node, "has_failed"), "task",
                 "runs anew after a failure"))
        return;
    for (const struct maintenance *other = node->maintenance;
         other < node->maintenance + TASK_COUNT; other++)
        promise(other == task || !other->owed || other->latest > number, "ran tasks out of order");
}

static void check_reboot(struct node *node, struct maintenance *reboot)
{
    promise(reboot->is_asked || (world.reboots_if_needed && node->seen_need),
            "ordered a reboot unasked");
    promise(!reboot->is_under_way, "ordered a reboot twice");
    promise(!is_known(node, node->record.down_since), "rebooted a node that the site had set down");
    promise(reboot->is_asked || node->seen_need != node->rebooted_for,
            "rebooted twice for the same need");
}

/* Not even `restart --force` excuses any of this. */
void begin_maintenance(struct node *node, unsigned kind, unsigned update)
{
    struct maintenance *maintenance = &node->maintenance[kind];

    promise(!has_job(node, ANY_WORK) || has_just_lost_fence(node), "began maintenance over work");
    promise(is_fenced(node) || has_just_lost_fence(node), "began maintenance on an open node");
    promise(world.now >= node->fence_made_at + SAVE_TIME || has_just_lost_fence(node),
            "began maintenance before the controller had saved the fence");
    promise(!predates_turn(node->upgrading_since), "began maintenance during an upgrade");
    promise(!has_known_script(node, node->health_check), "began maintenance during a health check");
    check_hold(node,
               kind == REBOOT && (completes_maintenance(node) ||
                                  (maintenance->is_asked && node->failed_at > node->closed_at)));
    check_slots(node, OUT_FOR_MAINTENANCE);
    if (kind == REBOOT) {
        check_reboot(node, maintenance);
    } else if (kind == PACKAGES) {
        promise(world.has_packages, "upgraded packages unasked");
        promise(!(node->planned & DRIVER) || node->downloaded != world.rejected_driver,
                "took a version that was rejected");
        if (node->planned & WAY_BACK)
            node->failed_soak_at = 0;
        promise(!maintenance->has_failed || node->planned & WAY_BACK,
                "repeated an upgrade of packages that had failed");
        promise(node->planned, "closed the node for a download");
    } else {
        check_task(node, maintenance, update);
    }
    if (kind != REBOOT)
        check_slurmd_start(node);
    if (world.has_trials)
        check_trials(node, kind, update);
    EACH (other, node->maintenance) {
        promise(!other->is_under_way, "began maintenance during other maintenance");
        promise(!other->has_failed || other == maintenance, "began maintenance after a failure");
        count_if(other->successes && other->began_at > node->closed_at, "maintenance",
                 "shares its fence with another");
    }
    if (maintenance->owed <= update)
        maintenance->owed = 0;
    maintenance->begun = update;
    maintenance->is_under_way = true;
    maintenance->has_failed = false;
    maintenance->began_at = world.now;
}

static void forgive_what_is_owed(struct node *node)
{
    node->owes_reboot = false;
    EACH (service, node->services)
        service->owed_after_pid = 0;
}

/* From here on a `cancel` may hold, even if it is killed. */
void accept_failure(struct node *node, struct maintenance *maintenance)
{
    if (maintenance->is_under_way)
        return;
    forgive_what_is_owed(node);
    count_if(maintenance->has_failed, "cancel", "accepts a failure");
    node->is_unverified &= maintenance->ended_at < node->closed_at;
    maintenance->has_failed = maintenance->is_unchecked = false;
}

static void accept_if_cancelled(struct node *node)
{
    EACH (maintenance, node->maintenance)
        if (maintenance->is_being_cancelled && find_process(node, node->administrator))
            accept_failure(node, maintenance);
}

void end_maintenance(struct node *node, unsigned kind, const char *cause)
{
    struct maintenance *maintenance = &node->maintenance[kind];

    trace(node, "%s has %s%s", maintenance->name, cause ? "failed: " : "ended", cause ? cause : "");
    maintenance->is_under_way = false;
    maintenance->has_failed = cause;
    maintenance->cause = cause;
    maintenance->ended_at = world.now;
    maintenance->is_unchecked = true;
    node->is_unverified = world.has_verify_program;
    if (cause)
        node->failed_at = world.now;
    EACH (trial, trials_of(node, kind)->at)
        if (cause && *trial && (*trial)->node == node && !(*trial)->succeeded_at)
            (*trial)->has_failed = true;
    accept_if_cancelled(node);
}

void note_no_change(struct node *node, unsigned kind, bool was_unverified)
{
    node->maintenance[kind].is_unchecked = false;
    node->is_unverified = was_unverified;
    EACH (trial, trials_of(node, kind)->at)
        if (*trial && (*trial)->node == node && !(*trial)->succeeded_at)
            (*trial)->node = NULL;
}

/* The reboot and the restarts that are needed now are owed. */
void note_success(struct node *node, unsigned kind)
{
    EACH (trial, trials_of(node, kind)->at)
        if (*trial && (*trial)->node == node && !(*trial)->succeeded_at)
            (*trial)->succeeded_at = world.now;
    node->maintenance[kind].successes++;
    node->owes_reboot |= node->maintenance[REBOOT].owed ||
                         (world.reboots_if_needed && node->reboot_need && !world.stays_in_need);
    EACH (service, node->services)
        if (is_running(service) && is_stale(service) && !world.stays_stale)
            service->owed_after_pid = service->unit.pid;
    accept_if_cancelled(node);
}

/* Nothing tells a task that was about to start from one that the crash has cut. */
static void excuse_planned_task(struct node *node)
{
    struct maintenance *first = NULL;

    for (struct maintenance *task = node->maintenance; task < node->maintenance + TASK_COUNT;
         task++) {
        if (task->began_at > node->closed_at)
            task->owed = 0;
        else if (task->owed && (!first || task->owed < first->owed))
            first = task;
    }
    if (count_if(first, "task", "may be cut by a crash before its start") && first)
        first->owed = 0;
}

void note_crash(struct node *node)
{
    struct maintenance *reboot = &node->maintenance[REBOOT];

    node->has_crashed |= !reboot->is_under_way;
    if (node->fenced_until)
        excuse_planned_task(node);
    for (unsigned kind = 0; kind < REBOOT; kind++)
        if (count_if(node->maintenance[kind].is_under_way, "reboot", "during maintenance"))
            end_maintenance(node, kind, "crashed");
    /* Any boot meets the request for one. */
    reboot->successes += reboot->is_asked || reboot->is_under_way || node->seen_need;
    /* A need that could not be stored counts as new after the boot. */
    if (reboot->is_under_way && !reboot->is_asked && node->seen_need == node->reboot_need &&
        node->fault_struck_at < node->need_seen_at)
        node->rebooted_for = node->seen_need;
    if (reboot->is_under_way || reboot->has_failed)
        end_maintenance(node, REBOOT, NULL);
    reboot->is_asked = false;
    reboot->owed = node->seen_need = 0;
    forgive_what_is_owed(node);
    node->record.is_reboot_ours = false;
    node->record.reboot_pending_since = 0;
    node->kernel = (unsigned)sg_max(node->kernel, node->reboot_need);
    if (!world.stays_in_need)
        node->reboot_need = 0;
}

bool must_stay_closed(const struct node *node)
{
    EACH (maintenance, node->maintenance)
        if (maintenance->is_under_way || maintenance->has_failed || maintenance->is_unchecked)
            return true;
    return false;
}

bool completes_maintenance(const struct node *node)
{
    EACH (maintenance, node->maintenance)
        if (maintenance->ended_at > node->closed_at)
            return true;
    return false;
}

/* What the maintenance has not made necessary, a fault may leave waiting on an open node. */
static bool is_old_and_refused(const struct node *node, sg_usec requested_at)
{
    sg_usec began_at = 0;

    EACH (maintenance, node->maintenance)
        began_at = sg_max(began_at, maintenance->began_at);
    return requested_at && requested_at < began_at &&
           sg_max(node->fault_struck_at, node->unwell_at) > node->closed_at;
}

void check_nothing_owed(struct node *node)
{
    const struct maintenance *reboot = &node->maintenance[REBOOT];
    bool is_old = !reboot->owed && reboot->requested_at;

    /* An automatic reboot waits with the node open for a finished system, or for its own trial. */
    promise(!node->owes_reboot || node->seen_unfinished_at > node->closed_at ||
                (world.has_trials && node->reboot_need > node->kernel) ||
                (is_old && (world.has_trials || is_old_and_refused(node, reboot->requested_at))),
            "opened the node while a reboot was owed");
    EACH (service, node->services)
        promise(service->owed_after_pid != service->unit.pid || !is_running(service) ||
                    service->tried_at > node->closed_at ||
                    is_old_and_refused(node, service->requested_at),
                "opened the node while a restart was owed");
    forgive_what_is_owed(node);
}

static bool is_requested(const struct service *service)
{
    return find_file(service->node, text_of(RUN_DIR "/requests/%s", service->unit.name));
}

/* Where that cannot be done now, the scan sees to it. */
static void check_nothing_left_stale(struct node *node)
{
    if (world.stays_stale ||
        node->left_stale_at < sg_max(node->fault_struck_at, node->commanded_at))
        return;
    EACH (service, node->services) {
        promise(!is_running(service) || !is_stale(service) || is_requested(service) ||
                    service->unit.active_at > node->left_stale_at || world.refuses,
                "forgot a unit that maintenance left stale");
        count_if(service->restarted_at > node->left_stale_at, "maintenance",
                 "shares its fence with a restart");
    }
}

void check_maintenance_done(struct node *node, const char *name, const char *text)
{
    struct maintenance *maintenance = maintenance_named(node, name);

    /* A boot behind a fence, with no record of why, cannot be told from that of a fresh image. */
    if (maintenance == &node->maintenance[REBOOT] && !maintenance->successes &&
        sg_max(node->closed_at, maintenance->done_told_at) < node->booted_at)
        maintenance->successes++;
    promise(maintenance && maintenance->successes > 0,
            "told of maintenance twice, or of one that never succeeded");
    promise(!strstr(text, "is well") || !(maintenance->is_unchecked || node->is_unverified),
            "called the node well, though it was not");
    promise(!strstr(text, "rebooted, and is well") || !node->record.has_changed_reason ||
                node->record.is_drained_as_invalid || node->record.reboot_pending_since,
            "left Slurm's words in the site's reason");
    maintenance->successes--;
    maintenance->done_told_at = world.now;
    maintenance->notices_due++;
    if (node->left_stale_at >= maintenance->ended_at &&
        node->left_stale_at < maintenance->ended_at + SG_MSEC && !maintenance->is_under_way)
        check_nothing_left_stale(node);
}

static bool was_unwell(const struct node *node, sg_usec since)
{
    return sg_max(node->unwell_at, node->fault_struck_at) >= since || SLURMD_OF(node)->stopped_at ||
           SLURMD_OF(node)->administered_at >= since;
}

static void check_trial_failed(const struct node *node, const struct maintenance *maintenance)
{
    sg_usec since = sg_min(maintenance->began_at, node->closed_at);
    bool has_cause = was_unwell(node, since) || node->failed_at >= since ||
                     sg_max(node->booted_at, node->commanded_at) >= since ||
                     world.reservations_lost_at >= since || strstr(world.config, "soak_check") ||
                     is_drained(node) || node->undrained_at >= since;

    EACH (service, node->services)
        has_cause |= sg_max(service->unwell_at, service->administered_at) >= since;
    promise(world.has_trials && has_cause, "failed a trial in which nothing went wrong");
}

/* Of the command or the reboot itself. */
static void check_own_failure(struct node *node, struct maintenance *maintenance, const char *text)
{
    /* Nothing tells a command that was about to start, or had just ended, from one that was cut. */
    if (count_if(strstr(text, "crashed"), "failure", "maintenance is cut by a crash")) {
        promise(node->booted_at > maintenance->failure_told_at,
                "told of a crash twice, or of one that never was");
    } else if (count_if(strstr(text, "has not rebooted"), "failure", "a reboot does not happen")) {
        /* A later request is met by the site's order too, which the site may call off. */
        promise(node->booted_at < maintenance->began_at || node->booted_at < node->closed_at ||
                    maintenance->is_asked,
                "denied a reboot that has happened");
        promise(!node->record.is_reboot_ours || has_job(node, ANY_WORK),
                "gave up on a reboot that is about to happen");
    } else {
        promise(maintenance->cause && strstr(text, maintenance->cause),
                "told of a failure of maintenance that never was");
        promise(maintenance->began_at > maintenance->failure_told_at,
                "told of a failure of maintenance twice");
    }
    maintenance->failure_told_at = world.now;
}

void check_maintenance_failed(struct node *node, struct maintenance *maintenance, const char *text)
{
    if (count_if(strstr(text, "trial"), "failure", "of a trial")) {
        check_trial_failed(node, maintenance);
        promise(!strstr(text, "failed its trial") ||
                    (strstr(text, "slurmguard accept") &&
                     !strstr(text, "slurmguard reject") != !strstr(text, "the reboot for ")),
                "told of a failed trial without both ways on");
        if (strstr(text, "soak_check") || strstr(text, "on this node: the node is d"))
            node->failed_soak_at = world.now;
    } else if (count_if(strstr(text, "still needs a reboot"), "failure", "a reboot was in vain")) {
        promise(node->reboot_need, "told of a need for a reboot that there is not");
        check_maintenance_done(node, maintenance->name, text);
        return;
    } else if (strstr(text, "started beside it")) {
        promise(node->fence_lost_at || node->renewal_hindered_at,
                "told of a lost fence that never was");
        check_maintenance_done(node, maintenance->name, text);
        return;
    } else if (count_if(strstr(text, "cannot begin"), "failure", "what is owed stays blocked")) {
        promise(world.now >= maintenance->ended_at + 2 * SG_MINUTE ||
                    node->fault_struck_at >= current->turn_at,
                "gave up on what is owed before its time");
        promise(current->is_runner || !strstr(text, "goes first"),
                "a command failed what only waits for the runner");
    } else if (count_if(strstr(text, "is not well after"), "failure", "of the node after it")) {
        promise(!maintenance->has_failed && !maintenance->is_under_way,
                "blamed the node for a failure of maintenance");
        bool has_cause = was_unwell(node, current->turn_at);

        EACH (service, node->services)
            has_cause |= !is_running(service) || service->unit.active_at >= current->turn_at;
        promise(has_cause, "called the node unwell after maintenance, though it was well");
    } else {
        check_own_failure(node, maintenance, text);
    }
    maintenance->notices_due++;
}
