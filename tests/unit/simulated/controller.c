#include "slurm/controller.h"

#include "node.h"

static struct controller *const controller = &node.controller;
static struct service *const slurmd = slurmd_service;

bool is_fenced(void)
{
    return node.now < controller->fenced_until && controller->fence_lost_at < controller->fenced_at;
}

bool has_gap(void)
{
    return node.now < controller->gap_until;
}

static bool is_drained(void)
{
    return controller->is_drained || controller->is_drained_as_invalid;
}

bool takes_jobs(void)
{
    /* The controller is slow to notice that slurmd is away. */
    return !is_fenced() && !(has_gap() && node.now >= controller->gap_from) &&
           !controller->down_since && !controller->reboot_issued_at && !is_drained() &&
           (slurmd->state == SG_UNIT_RUNNING || slurmd->state == SG_UNIT_CHANGING);
}

void run_controller(void)
{
    if (controller->registered_pid == slurmd->pid || !slurmd_answers() ||
        (node.faults[CONTROLLER_AWAY] && !node.is_flaky))
        return;

    bool is_rejected = strikes(REGISTRATION_REJECTED, EVERYTHING);

    trace("slurmd's registration is %s", is_rejected ? "rejected" : "accepted");
    controller->registered_pid = slurmd->pid;
    controller->slurmd_started = wall_seconds(process_of(slurmd)->started_at);
    controller->is_rejection_ours = is_rejected && slurmd->is_ours &&
                                    (controller->is_rejection_ours || !controller->is_invalid);
    controller->is_invalid = is_rejected;
    controller->is_drained_as_invalid |= is_rejected;
    if (controller->reboot_issued_at <= node.booted_at)
        controller->reboot_issued_at = 0;
    if (node.returns_to_service)
        controller->down_since = 0;
}

/* What the site does */

void lose_reservations(void)
{
    trace("the controller loses its reservations");
    if (count_if(is_fenced(), "lost", "the fence"))
        controller->fence_lost_at = node.now;
    if (count_if(has_gap(), "lost", "a gap"))
        controller->gap_until = 0;
}

void resume_node(void)
{
    controller->down_since = 0;
    controller->is_drained = controller->has_changed_reason = controller->has_timed_out = false;
    controller->is_drained_as_invalid = controller->is_invalid;
}

void toggle_down(void)
{
    trace("the administrator %s", controller->down_since ? "resumes the node" : "sets it down");
    if (controller->down_since) {
        resume_node();
        return;
    }
    controller->down_since = node.now;
    controller->has_timed_out = false;
    memset(node.jobs, 0, sizeof(node.jobs));
}

void toggle_drain(void)
{
    trace("the administrator %s the node", is_drained() ? "resumes" : "drains");
    if (is_drained())
        resume_node();
    else
        controller->is_drained = true;
}

void toggle_pending_reboot(void)
{
    trace("a reboot is %s", controller->reboot_pending_since ? "called off" : "ordered");
    controller->reboot_pending_since = controller->reboot_pending_since ? 0 : node.now;
}

/* slurm/controller.h */

bool travel(enum fault fault, struct sg_error *error)
{
    let_pass(strikes(CONTROLLER_SLOW, EVERYTHING) ? dice(15) * SG_SEC : 5 * SG_MSEC);

    bool arrives = survives(fault, error);

    if (!arrives || node.faults[CONTROLLER_SLOW])
        node.renewal_hindered_at = node.now;
    return arrives;
}

static bool reaches_controller(const struct sg_address *address, struct sg_error *error)
{
    promise(sg_equal(address->node, "n1"), "asked the controller about another node");
    return travel(CONTROLLER_AWAY, error);
}

static enum sg_answer reply(enum sg_answer answer, struct sg_error *error)
{
    if (answer != SG_ANSWER_DONE)
        sg_explain(error, "the controller answers %d", answer);
    return travel(REPLIES_LOST, error) ? answer : SG_ANSWER_FAILED;
}

static bool holds_the_node(void)
{
    return has_job(PHASE(ALLOCATED) | PHASE(STEPPING));
}

bool sg_ask_site(struct slurmguard *guard, const struct sg_address *address, struct sg_site *site,
                 struct sg_error *error)
{
    *site = (struct sg_site){.node = "n1",
                             .conf = "slurm.conf",
                             .auth = "auth/munge",
                             .reboots_from_controller = true,
                             .return_to_service = node.returns_to_service ? 2 : 0,
                             .health_check_timeout = node.has_health_check ? 60 : 0};
    return moment(true);
}

bool sg_ping_slurmd(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_slurmd_reply *answer, struct sg_error *error)
{
    let_pass(node.is_slurmd_mute || node.slurmd_serves_at > node.now + SG_SEC ? 5 * SG_SEC
                                                                              : 5 * SG_MSEC);
    *answer = (struct sg_slurmd_reply){(uint64_t)slurmd->pid, "26.05.1"};
    return slurmd_answers() || sg_fail(error, "slurmd does not answer");
}

bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *view,
                 struct sg_error *error)
{
    if (!reaches_controller(address, error))
        return false;

    sg_usec shown_at = node.now;
    struct sg_node shown = {
        .name = "n1",
        .host = "n1",
        .reason = controller->is_drained_as_invalid                     ? "gres/gpu count too low"
                  : controller->has_timed_out && controller->down_since ? "reboot timed out"
                  : controller->has_changed_reason         ? "bad memory : reboot issued"
                  : controller->down_since || is_drained() ? "bad memory"
                                                           : "",
        .allocated = holds_the_node(),
        .completing = has_job(PHASE(COMPLETING) | PHASE(IN_EPILOG)),
        .down = controller->down_since || controller->reboot_issued_at,
        .drained = is_drained(),
        .invalid = controller->is_invalid,
        .would_be_resumed = controller->down_since && node.returns_to_service,
        .pending = controller->reboot_pending_since || controller->reboot_issued_at
                       ? SG_PENDING_REBOOT
                       : SG_NOTHING_PENDING,
        .slurmd_started = controller->slurmd_started,
    };

    if (reply(SG_ANSWER_DONE, error) != SG_ANSWER_DONE)
        return false;
    count_if(shown.would_be_resumed, "shown", "a node that a start would resume");
    count_if(shown.pending, "shown", "a pending reboot");
    count_if(controller->is_rejection_ours, "shown", "our slurmd's registration as rejected");
    controller->shown_at = shown_at;
    *view = shown;
    return true;
}

bool sg_count_nodes(struct slurmguard *guard, const struct sg_address *address, uint64_t *count,
                    struct sg_error *error)
{
    if (!reaches_controller(address, error))
        return false;
    *count = 100;
    return true;
}

bool sg_count_reservations(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error)
{
    if (!reaches_controller(address, error))
        return false;
    *count = (uint64_t)is_fenced() + has_gap();
    return true;
}

enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, struct sg_running *running,
                               struct sg_error *error)
{
    *running = (struct sg_running){0};
    if (!reaches_controller(address, error))
        return SG_ANSWER_FAILED;
    if (holds_the_node())
        *running = (struct sg_running){sg_wall_seconds() + dice(300), dice(4) == 0};
    return reply(has_job(PHASE(SUSPENDED)) ? SG_ANSWER_ENDLESS : SG_ANSWER_DONE, error);
}

bool sg_peek_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                      const struct sg_jobs *jobs, int64_t *end)
{
    struct sg_running running;
    bool is_known = sg_ask_jobs_end(guard, address, jobs, &running, NULL) == SG_ANSWER_DONE;

    *end = running.end;
    return is_known;
}

enum sg_answer sg_set_comment(struct slurmguard *guard, const struct sg_address *address,
                              const char *news, struct sg_error *error)
{
    promise(false, "set the node's Comment unasked");
    return SG_ANSWER_FAILED;
}

bool sg_set_reason(struct slurmguard *guard, const struct sg_address *address, const char *reason,
                   struct sg_error *error)
{
    before_effect("the node's reason");
    if (!reaches_controller(address, error))
        return false;
    promise(sg_equal(reason, "bad memory"), "changed the reason that the site gave");
    count_if(controller->has_changed_reason, "effect", "the site's reason is put back");
    controller->has_changed_reason = false;
    return reply(SG_ANSWER_DONE, error) == SG_ANSWER_DONE;
}

enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_fence_order *order, struct sg_fence_report *report,
                              struct sg_error *error)
{
    before_effect("the fence");
    if (!reaches_controller(address, error))
        return SG_ANSWER_FAILED;

    sg_usec length = order->seconds * SG_SEC;
    bool had_slot = is_fenced() && controller->has_slot;
    bool has_slot = had_slot || (order->slots && !strikes(LEASES_TAKEN, EVERYTHING));

    if (order->slots && !has_slot && order->needs_slot)
        return reply(SG_ANSWER_TAKEN, error);
    if (!is_fenced() && !order->over_jobs && holds_the_node())
        return reply(SG_ANSWER_BUSY, error);
    trace("the fence is up for %u s%s", (unsigned)order->seconds, has_slot ? ", with a slot" : "");
    count_if(is_fenced(), "effect", "the fence is renewed");
    if (!controller->fenced_until)
        node.closed_at = node.now;
    if (!is_fenced())
        controller->fence_made_at = node.now;
    *report = (struct sg_fence_report){
        .was_up = is_fenced(),
        .age = (int64_t)((node.now - controller->fence_made_at) / SG_SEC),
        .power_fault = "",
        /* As in a large cluster, where the looks during maintenance are a minute apart. */
        .reservations = 10000,
    };
    node.may_lack_slot |= controller->fenced_until && !is_fenced();
    if (!had_slot)
        controller->is_maintenance_slot = has_slot && order->is_for_maintenance;
    controller->has_slot = has_slot;
    controller->fenced_at = node.now;
    if (has_slot && !controller->is_maintenance_slot)
        length = sg_max(length, SG_SLOT_SECONDS * SG_SEC);
    controller->fenced_until = sg_max(had_slot ? controller->fenced_until : 0, node.now + length);
    after_effect("the fence");
    return reply(SG_ANSWER_DONE, error);
}

enum sg_answer sg_check_maintenance(struct slurmguard *guard, const struct sg_address *address,
                                    const char *partitions, struct sg_error *error)
{
    return SG_ANSWER_DONE;
}

bool sg_tidy_reservations(struct slurmguard *guard, const struct sg_address *address,
                          uint64_t *count)
{
    return sg_count_reservations(guard, address, count, NULL);
}

bool sg_peek_markers(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_marker_list *list)
{
    *list = (struct sg_marker_list){.now = sg_wall_seconds()};
    return reaches_controller(address, NULL);
}

enum sg_answer sg_change_hold(struct slurmguard *guard, bool holds,
                              const struct sg_hold_order *order, struct sg_marker *result,
                              struct sg_error *error)
{
    promise(false, "changed a hold on the controller unasked");
    return SG_ANSWER_FAILED;
}

enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_gap_plan *gap, struct sg_error *error)
{
    before_effect("a gap");
    if (!reaches_controller(address, error))
        return SG_ANSWER_FAILED;
    if (gap->leases && !has_gap() && strikes(LEASES_TAKEN, EVERYTHING))
        return reply(SG_ANSWER_TAKEN, error);
    if (gap->slots && strikes(LEASES_TAKEN, EVERYTHING))
        return reply(SG_ANSWER_STUCK, error);
    if (!gap->start)
        return reply(SG_ANSWER_DONE, error);
    trace("a gap is reserved");
    controller->gap_from = time_of_wall_seconds(gap->start);
    controller->gap_until = controller->gap_from + (sg_usec)gap->length * SG_SEC;
    after_effect("a gap");
    return reply(SG_ANSWER_DONE, error);
}

bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             uint64_t *count, struct sg_error *error)
{
    before_effect("the opening");
    if (!reaches_controller(address, error))
        return false;
    trace("the fence is lifted%s", gap_too ? ", and the gap" : "");
    *count = (uint64_t)is_fenced() + (gap_too && has_gap());
    if (is_fenced())
        check_opening();
    controller->fenced_until = 0;
    if (gap_too)
        controller->gap_until = 0;
    after_effect("the opening");
    return reply(SG_ANSWER_DONE, error) == SG_ANSWER_DONE;
}
