/* The administrator's commands, and what their exit status must mean. */
#include "site.h"

static enum slurmguard_result ends_with(struct order *order, enum slurmguard_result result)
{
    order->result = result;
    order->message = text_of("%s", slurmguard_message(current->guard));
    trace(current->node, "exits %d: %s", result, order->message);
    return result;
}

static bool is_meanwhile(sg_usec time)
{
    return time >= current->started_at;
}

/* Requests */

void request_restart(struct node *node, struct order *order)
{
    struct service *service = order->service;
    pid_t pid = service->unit.pid;
    bool was_stale = is_stale(service) && !world.stays_stale;
    bool was_idle = !has_job(node, ANY_WORK) && !find_process(node, node->health_check);

    if (ends_with(order, slurmguard_request(current->guard, service->unit.name, order->flags)) !=
        SLURMGUARD_OK)
        return;
    bool is_owed = service->unit.pid == pid && is_running(service) &&
                   !is_meanwhile(service->cancelled_at) &&
                   !(service->is_being_cancelled && find_process(node, node->administrator)) &&
                   !is_meanwhile(service->administered_at) &&
                   (!world.refuses ||
                    (was_idle && !has_job(node, ANY_WORK) && !is_meanwhile(node->job_moved_at)));

    service->is_owed_start |= is_owed && !(order->flags & SLURMGUARD_IF_STALE);
    service->is_owed_fresh |= is_owed && was_stale;
}

void request_task(struct node *node, struct order *order)
{
    struct maintenance *task = &node->maintenance[order->kind];
    const char *name = text_of("%c", 'a' + order->kind);

    count_if(task->is_under_way, "task", "is requested anew while it runs");
    count_if(task->owed, "task", "replaces one that is pending");
    /* It replaces the earlier one, perhaps also if it fails. */
    task->owed = 0;
    task->latest = order->number;
    if (ends_with(order, slurmguard_request_task(current->guard, name,
                                                 (const char *[]){"/site/task", name,
                                                                  text_of("%u", order->number),
                                                                  NULL})) == SLURMGUARD_OK &&
        task->begun < order->number)
        task->owed = order->number;
}

void request_reboot(struct node *node, struct order *order)
{
    struct maintenance *reboot = &node->maintenance[REBOOT];

    reboot->is_asked = true;
    if (ends_with(order, slurmguard_request_reboot(current->guard)) == SLURMGUARD_OK)
        reboot->owed = 1;
}

/* Restarts */

static bool had_trouble(const struct node *node)
{
    EACH (service, node->services)
        if (is_meanwhile(sg_max(service->unwell_at, service->administered_at)) ||
            (service->stopped_at && node->fenced_until))
            return true;
    return is_meanwhile(sg_max(node->fault_struck_at, node->unwell_at)) || world.stays_stale ||
           (node->fenced_until && node->failed_at > node->closed_at);
}

/* That it changes nothing is checked before each effect. */
static void check_dry_run(const struct node *node, enum slurmguard_result result)
{
    count_if(result != SLURMGUARD_OK, "dry run", "refused");
    if (!count_if(result == SLURMGUARD_OK, "dry run", "would restart") || current->is_forced)
        return;
    EACH (job, node->jobs)
        promise(job->phase != STEPPING || is_meanwhile(job->since),
                "a dry run would restart over work");
}

void restart(struct node *node, struct order *order)
{
    struct service *service = order->service;

    current->is_forced = order->flags & SLURMGUARD_FORCE;
    current->is_dry_run = order->flags & SLURMGUARD_DRY_RUN;
    node->may_lack_slot |= current->is_forced && !current->is_dry_run;
    service->is_cancelled &= current->is_dry_run;
    enum slurmguard_result result =
        ends_with(order, slurmguard_restart(current->guard, service->unit.name, order->flags));
    /* The command sees to an earlier plan first, and its status is that of its own. */
    bool has_restarted = service->restarted_by == current->pid && !current->found_progress &&
                         !is_meanwhile(service->administered_at);

    if (current->is_dry_run) {
        check_dry_run(node, result);
        return;
    }
    if (count_if(result == SLURMGUARD_OK, "restart", "done"))
        promise(is_meanwhile(service->done_told_at) ||
                    (current->is_forced && strstr(order->message, "verifies it later") &&
                     is_meanwhile(sg_max(service->restarted_at, service->administered_at))),
                "exit status 0 without a restart");
    if (count_if(result == SLURMGUARD_FAILED, "restart", "failed"))
        promise(had_trouble(node), "exit status 4, though nothing went wrong");
    if (count_if(result == SLURMGUARD_INVALID, "restart", "bad configuration"))
        promise(is_meanwhile(node->fault_struck_at), "exit status 2 with a sound configuration");
    count_if(result == SLURMGUARD_REFUSED, "restart", "refused");
    count_if(result == SLURMGUARD_CANNOT_TELL, "restart", "cannot tell");
    if (result == SLURMGUARD_OK || result == SLURMGUARD_FAILED)
        promise(!strstr(order->message, " refused: ") || !has_restarted,
                "said \"refused\" after a restart");
    else
        promise(!has_restarted, "exit status 1, 2 or 3 after a restart");
}

void reload(struct node *node, struct order *order)
{
    struct service *service = order->service;

    node->is_reload_ordered = true;
    service->is_cancelled = false;
    enum slurmguard_result result =
        ends_with(order, slurmguard_reload(current->guard, service->unit.name, 0));

    if (count_if(result == SLURMGUARD_OK, "reload", "done"))
        promise(is_meanwhile(sg_max(service->reload_told_at, service->done_told_at)),
                "exit status 0 without a reload");
    else if (count_if(result != SLURMGUARD_FAILED, "reload", "refused"))
        promise(service->restarted_by != current->pid || !is_meanwhile(service->reload_told_at) ||
                    current->found_progress,
                "exit status 1, 2 or 3 after a reload");
}

/* Cancelling */

/* Whether nothing can have filed a request while the command ran. */
static bool has_had_no_request(const struct node *node)
{
    return !is_meanwhile(node->filed_at);
}

static bool is_pending(const struct node *node, const char *name)
{
    return find_file(node, text_of(RUN_DIR "/requests/%s", name)) ||
           find_file(node, text_of(STATE_DIR "/tasks/%s", name));
}

void cancel(struct node *node, struct order *order)
{
    struct service *service = order->service;
    bool was_ours = service->is_ours;

    service->is_being_cancelled = true;
    service->is_owed_start = service->is_owed_fresh = false;
    enum slurmguard_result result =
        ends_with(order, slurmguard_cancel(current->guard, service->unit.name));

    service->cancelled_at = world.now;
    count_if(result == SLURMGUARD_OK && was_ours, "cancel", "gives up a restart");
    if (count_if(result == SLURMGUARD_OK, "cancel", "done") && has_had_no_request(node) &&
        !find_file(node, STATE_DIR "/progress")) {
        promise(!is_pending(node, service->unit.name), "cancel left the request");
        service->is_cancelled = true;
    }
    if (count_if(result == SLURMGUARD_FAILED, "cancel", "failed"))
        promise(is_meanwhile(node->fault_struck_at) || !current->took_turn,
                "cancel failed, though nothing went wrong");
    if (count_if(result == SLURMGUARD_REFUSED, "cancel", "refused"))
        service->is_ours |=
            was_ours && is_changing(service) && !is_meanwhile(service->administered_at);
}

void cancel_maintenance(struct node *node, struct order *order)
{
    struct slurmguard *guard = current->guard;
    struct maintenance *maintenance = &node->maintenance[order->kind];
    bool was_pending = maintenance->owed || maintenance->has_failed;
    sg_usec was_told_at = maintenance->done_told_at;

    trace(node, "it is for %s", maintenance->name);
    maintenance->is_being_cancelled = true;
    maintenance->owed = 0;
    node->owes_reboot &= order->kind != REBOOT;
    accept_failure(node, maintenance);
    enum slurmguard_result result =
        ends_with(order, order->kind == REBOOT ? slurmguard_cancel_reboot(guard)
                         : order->kind == PACKAGES
                             ? slurmguard_cancel_packages(guard)
                             : slurmguard_cancel_task(guard, text_of("%c", 'a' + order->kind)));

    if (count_if(result == SLURMGUARD_OK, "cancel", "of maintenance is done")) {
        promise(!maintenance->is_under_way || maintenance->began_at > current->turn_at,
                "cancelled maintenance that goes on");
        promise(!is_pending(node, maintenance->name) || !has_had_no_request(node),
                "cancel left the request");
        promise(!was_pending || !strstr(order->message, "not pending") ||
                    maintenance->done_told_at != was_told_at,
                "cancel denied that maintenance was pending");
        maintenance->withdrawn = maintenance->latest;
    }
    if (result == SLURMGUARD_FAILED)
        promise(is_meanwhile(node->fault_struck_at) || !current->took_turn,
                "cancel failed, though nothing went wrong");
    if (count_if(result == SLURMGUARD_REFUSED, "cancel", "of maintenance is refused"))
        promise(maintenance->is_under_way || node->record.reboot_pending_since ||
                    is_meanwhile(sg_max(maintenance->ended_at, node->fault_struck_at)),
                "would not cancel maintenance that is not under way");
}

/* Holds. Each counts from the end of its command, until the beginning of the next. */

#define SHORT_HOLD "5m"

static struct hold hold_from_now(bool is_short)
{
    return (struct hold){world.now, is_short ? current->started_at + 5 * SG_MINUTE : SG_FOREVER};
}

void hold(struct node *node, struct order *order)
{
    bool is_short = dice(2);

    node->own_hold = (struct hold){0};
    if (ends_with(order, slurmguard_hold(current->guard, NULL, NULL,
                                         is_short ? SHORT_HOLD : NULL)) == SLURMGUARD_OK)
        node->own_hold = hold_from_now(is_short);
}

void release(struct node *node, struct order *order)
{
    node->own_hold = (struct hold){0};
    ends_with(order, slurmguard_release(current->guard));
}

/* The latest change of the holds on the controller. */
static pid_t changer;
static sg_usec change_ended_at;

/* Of one node, or of all if `order->number` is 0. */
static void change_central_hold(struct order *order, bool holds)
{
    const char *nodes = order->number ? text_of("n%u", order->number) : SLURMGUARD_ALL_NODES;
    bool is_short = dice(2), is_alone = true;

    EACH_NODE(node)
    {
        is_alone &= !find_process(node, changer);
        if (!order->number || sg_equal(node->name, nodes))
            node->central_hold = (struct hold){0};
    }
    changer = current->pid;
    trace(current->node, "it is for %s", nodes);
    ends_with(order, holds ? slurmguard_hold_nodes(current->guard, nodes, NULL, NULL, NULL,
                                                   is_short ? SHORT_HOLD : NULL)
                           : slurmguard_release_nodes(current->guard, nodes, NULL));
    /* Of two commands at once, either may be the later. */
    is_alone &= changer == current->pid && !is_meanwhile(change_ended_at) &&
                !is_meanwhile(world.reservations_lost_at);
    change_ended_at = world.now;
    EACH_NODE(node)
    if (holds && is_alone && order->result == SLURMGUARD_OK &&
        (!order->number || sg_equal(node->name, nodes)))
        node->central_hold = hold_from_now(is_short);
}

void hold_centrally(struct node *node, struct order *order)
{
    change_central_hold(order, true);
}

void release_centrally(struct node *node, struct order *order)
{
    change_central_hold(order, false);
}

/* The message is what each request waits for, with the detail. */
void look_at_status(struct node *node, struct order *order)
{
    struct slurmguard_status *status = slurmguard_status(current->guard);

    order->message = "";
    for (size_t i = 0; status && i < status->pending_count; i++)
        order->message = text_of("%s<%s %s> %s ", order->message, status->pending[i]->unit,
                                 status->pending[i]->waits_for, status->pending[i]->detail);
    trace(node, "%s", order->message);
    EACH (job, node->jobs)
        promise(!status || status->verdict != SLURMGUARD_IDLE || job->phase != STEPPING ||
                    is_meanwhile(job->since),
                "called a node with a step idle");
    slurmguard_status_free(status);
}

/* Giving them */

struct call {
    command *run;
    struct order order;
};

static void carry_out(void *argument)
{
    struct call *call = argument;

    call->run(current->node, &call->order);
    if (sg_equal(current->name, "hook") && call->order.result == SLURMGUARD_FAILED)
        current->node->hook_lost_at = world.now;
    /* It may have waited for its turn. */
    if (call->run == cancel || call->run == cancel_maintenance)
        current->node->commanded_at = world.now;
}

static struct process *start(struct node *node, const char *name, command *run, struct order order)
{
    struct call *call = allocate(sizeof(*call));

    *call = (struct call){run, order};
    call->order.message = "";
    trace(node, "slurmguard %s %s, flags %u", name, order.service ? order.service->unit.name : "",
          order.flags);
    return spawn_ours(node, name, carry_out, call);
}

struct order *give(struct node *node, const char *name, command *run, struct order order)
{
    if (!node->is_up || find_process(node, node->administrator))
        return NULL;
    EACH (service, node->services)
        service->is_being_cancelled = false;
    EACH (maintenance, node->maintenance)
        maintenance->is_being_cancelled = false;
    struct process *process = start(node, name, run, order);

    node->administrator = process->pid;
    if (run == request_task)
        note_doable_request(node);
    if (run != look_at_status)
        node->commanded_at = world.now;
    return &((struct call *)process->argument)->order;
}

struct order *give_and_wait(struct node *node, const char *name, command *run, struct order order)
{
    struct order *given;

    while (!(given = give(node, name, run, order)))
        sleep_for(SG_SEC);
    await_end(node, node->administrator);
    return given;
}

pid_t call_hook(struct service *service)
{
    return start(service->node, "hook", request_restart,
                 (struct order){.service = service, .flags = SLURMGUARD_IF_STALE})
        ->pid;
}

void give_any_command(struct node *node)
{
    static const struct {
        const char *name;
        command *run;
        unsigned flags;
    } commands[] = {
        {"restart", restart, 0},
        {"restart", restart, 0},
        {"force", restart, SLURMGUARD_FORCE},
        {"dry-run", restart, SLURMGUARD_DRY_RUN},
        {"dry-force", restart, SLURMGUARD_DRY_RUN | SLURMGUARD_FORCE},
        {"reload", reload, 0},
        {"reload", reload, 0},
        {"cancel", cancel, 0},
        {"cancel", cancel, 0},
        {"cancel", cancel_maintenance, 0},
        {"cancel", cancel_maintenance, 0},
        {"status", look_at_status, 0},
        {"hold", hold, 0},
        {"release", release, 0},
        {"hold-nodes", hold_centrally, 0},
        {"free-nodes", release_centrally, 0},
    };
    unsigned chosen = dice(SG_COUNT(commands));
    struct order order = {.flags = commands[chosen].flags};

    order.service = &node->services[dice(2) ? SLURMD : dice(SERVICE_COUNT)];
    order.kind = dice(MAINTENANCE_COUNT);
    order.number = dice(world.node_count + 1);
    count_if(give(node, commands[chosen].name, commands[chosen].run, order), "command",
             commands[chosen].name);
}
