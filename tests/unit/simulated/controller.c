#include "slurm/controller.h"

#include <string.h>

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

static bool read_site(struct sg_site *site)
{
    *site = (struct sg_site){.node = "n1",
                             .conf = "slurm.conf",
                             .auth = "auth/munge",
                             .reboots_from_controller = true,
                             .return_to_service = node.returns_to_service ? 2 : 0,
                             .health_check_timeout = node.has_health_check ? 60 : 0};
    return moment(true);
}

static bool ping_slurmd(struct sg_slurmd_reply *answer, struct sg_error *error)
{
    let_pass(node.is_slurmd_mute || node.slurmd_serves_at > node.now + SG_SEC ? 5 * SG_SEC
                                                                              : 5 * SG_MSEC);
    *answer = (struct sg_slurmd_reply){(uint64_t)slurmd->pid, "26.05.1"};
    return slurmd_answers() || sg_fail(error, "slurmd does not answer");
}

static bool show_node(const struct sg_address *address, struct sg_node *view,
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

static enum sg_answer find_jobs_end(struct sg_running *running, struct sg_error *error)
{
    *running = (struct sg_running){0};
    if (holds_the_node())
        *running = (struct sg_running){sg_wall_seconds() + dice(300), dice(4) == 0};
    return reply(has_job(PHASE(SUSPENDED)) ? SG_ANSWER_ENDLESS : SG_ANSWER_DONE, error);
}

static enum sg_answer set_reason(const char *reason, struct sg_error *error)
{
    promise(sg_equal(reason, "bad memory"), "changed the reason that the site gave");
    count_if(controller->has_changed_reason, "effect", "the site's reason is put back");
    controller->has_changed_reason = false;
    return reply(SG_ANSWER_DONE, error);
}

static void show(struct slurmguard *guard, struct sg_reservation_list *list, const char *name,
                 sg_usec start, sg_usec end)
{
    struct sg_reservation one = {sg_copy(guard, name), "n1",
                                 wall_seconds(start),  wall_seconds(end),
                                 .burst_buffer = "",   .comment = ""};

    SG_ADD(guard, &list->all, &one);
}

static enum sg_answer list_reservations(struct slurmguard *guard, struct sg_reservation_list *list,
                                        struct sg_error *error)
{
    struct sg_reservation slot = {"slurmguard-maintenance-1", "", .comment = "",
                                  .burst_buffer = sg_copy(guard, controller->slot_record)};

    *list = (struct sg_reservation_list){.now = sg_wall_seconds()};
    if (is_fenced())
        show(guard, list, controller->fence_name, controller->fence_made_at,
             controller->fenced_until);
    /* A fence that lasts long enough is only looked at. */
    if (is_fenced())
        controller->fenced_at = node.now;
    if (has_gap())
        show(guard, list, controller->gap_name, controller->gap_from, controller->gap_until);
    if (controller->is_maintenance_slot)
        SG_ADD(guard, &list->all, &slot);
    return reply(SG_ANSWER_DONE, error);
}

static void set_gap(const struct sg_reservation_change *change)
{
    trace("a gap is reserved");
    SG_COPY(controller->gap_name, change->name);
    if (change->start)
        controller->gap_from = time_of_wall_seconds(change->start);
    controller->gap_until = time_of_wall_seconds(change->end);
}

static void set_fence(const struct sg_reservation_change *change)
{
    trace("the fence %s is up", change->name);
    count_if(is_fenced(), "effect", "the fence is renewed");
    if (!controller->fenced_until)
        node.closed_at = node.now;
    if (!is_fenced())
        controller->fence_made_at = node.now;
    node.may_lack_slot |= controller->fenced_until && !is_fenced();
    SG_COPY(controller->fence_name, change->name);
    controller->has_slot = controller->is_maintenance_slot || strstr(change->name, "-slot-");
    controller->fenced_at = node.now;
    controller->fenced_until =
        change->end ? time_of_wall_seconds(change->end) : node.now + change->minutes * SG_MINUTE;
}

static enum sg_answer write_reservation(const struct sg_reservation_change *change, bool is_new,
                                        struct sg_error *error)
{
    bool is_gap = strstr(change->name, "-gap-"), is_slot = change->burst_buffer;

    if (is_new && !strstr(change->name, "-node-") && strikes(LEASES_TAKEN, EVERYTHING))
        return reply(SG_ANSWER_TAKEN, error);
    if (!is_new && !(is_gap ? has_gap() : is_slot ? controller->is_maintenance_slot : is_fenced()))
        return reply(SG_ANSWER_INVALID, error);
    if (is_gap) {
        set_gap(change);
    } else if (is_slot) {
        controller->has_slot = controller->is_maintenance_slot = true;
        SG_COPY(controller->slot_record, change->burst_buffer);
    } else if (is_new && !change->over_jobs && holds_the_node()) {
        return reply(SG_ANSWER_BUSY, error);
    } else {
        set_fence(change);
    }
    after_effect(is_gap ? "a gap" : "the fence");
    return reply(SG_ANSWER_DONE, error);
}

static enum sg_answer remove_reservation(const char *name, struct sg_error *error)
{
    trace("%s is lifted", name);
    if (strstr(name, "-maintenance-")) {
        controller->is_maintenance_slot = false;
    } else if (sg_equal(name, controller->gap_name)) {
        controller->gap_until = 0;
    } else if (sg_equal(name, controller->fence_name)) {
        if (is_fenced())
            check_opening();
        controller->fenced_until = 0;
    }
    after_effect("the opening");
    return reply(SG_ANSWER_DONE, error);
}

static enum sg_answer ask_controller(struct slurmguard *guard, enum sg_operation operation,
                                     const void *question, void *answer, struct sg_error *error)
{
    switch (operation) {
    case SG_COUNT_NODES:
        *(uint64_t *)answer = 100;
        return SG_ANSWER_DONE;
    case SG_ASK_JOBS_END:
    case SG_PEEK_JOBS_END:
        return find_jobs_end(answer, error);
    case SG_SET_REASON:
        return set_reason(*(const char *const *)question, error);
    case SG_LIST_RESERVATIONS:
    case SG_PEEK_RESERVATIONS:
        return list_reservations(guard, answer, error);
    case SG_MAKE_RESERVATION:
    case SG_CHANGE_RESERVATION:
        return write_reservation(question, operation == SG_MAKE_RESERVATION, error);
    case SG_REMOVE_RESERVATION:
        return remove_reservation(*(const char *const *)question, error);
    default:
        promise(false, "asked the controller for something that no setting calls for");
        return SG_ANSWER_FAILED;
    }
}

enum sg_answer sg_ask(struct slurmguard *guard, const struct sg_address *address,
                      enum sg_operation operation, const void *question, void *answer,
                      struct sg_error *error)
{
    switch (operation) {
    case SG_READ_SITE:
        return read_site(answer) ? SG_ANSWER_DONE : SG_ANSWER_FAILED;
    case SG_PING_SLURMD:
        return ping_slurmd(answer, error) ? SG_ANSWER_DONE : SG_ANSWER_FAILED;
    case SG_ASK_NODE:
    case SG_PEEK_NODE:
        return show_node(address, answer, error) ? SG_ANSWER_DONE : SG_ANSWER_FAILED;
    case SG_ASK_POWER_SAVING:
        *(struct sg_power_saving *)answer = (struct sg_power_saving){0};
        return SG_ANSWER_DONE;
    case SG_SET_REASON:
        before_effect("the node's reason");
        break;
    case SG_MAKE_RESERVATION:
    case SG_CHANGE_RESERVATION:
        before_effect(strstr(((const struct sg_reservation_change *)question)->name, "-gap-")
                          ? "a gap"
                          : "the fence");
        break;
    case SG_REMOVE_RESERVATION:
        before_effect("the opening");
        break;
    default:
        break;
    }
    return reaches_controller(address, error)
               ? ask_controller(guard, operation, question, answer, error)
               : SG_ANSWER_FAILED;
}
