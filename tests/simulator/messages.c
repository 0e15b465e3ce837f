/* The journal, and when each message in it is true. */
#include "world.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

static struct service *subject_of(struct node *node, const char *unit)
{
    struct service *service = service_named(node, unit);

    promise(service, "told of a unit that nobody has named");
    return service;
}

/* The process that the text names or else, of those not yet told of, the first that was well. */
static struct instance *find_instance(struct service *service, const char *text)
{
    const char *named = strstr(text, "PID ");
    pid_t pid = named ? (pid_t)strtol(named + strlen("PID "), NULL, 10) : 0;

    EACH (instance, service->instances)
        if (named ? instance->pid == pid : instance->was_well && !instance->is_told)
            return instance;
    promise(!named, "named a process that the unit never had");
    return instance_of(service);
}

static void check_new_process(struct service *service, const char *text)
{
    struct instance *instance = find_instance(service, text);

    promise(!instance->is_told, "told of a new process twice, or of one that never came");
    promise(instance->was_well, "told of success, though the unit was never well");
    promise(instance->was_fresh_and_well || !strstr(text, "is not stale"),
            "called a stale process fresh");
    instance->is_told = true;
    service->notices_due++;
}

static void check_restarted(struct node *node, const char *unit, const char *text)
{
    check_new_process(subject_of(node, unit), text);
    subject_of(node, unit)->done_told_at = world.now;
}

static void check_reloaded(struct node *node, const char *unit, const char *text)
{
    struct service *service = subject_of(node, unit);

    promise(find_instance(service, text)->is_from_reload || !strstr(text, "PID "),
            "told of a reload that was none");
    check_new_process(service, text);
    service->reload_told_at = world.now;
}

static void check_failed(struct node *node, const char *unit, const char *text)
{
    node->failed_at = world.now;
    if (maintenance_named(node, unit)) {
        check_maintenance_failed(node, maintenance_named(node, unit), text);
        return;
    }
    struct service *service = subject_of(node, unit);
    const struct service *slurmd = SLURMD_OF(node);

    if (count_if(strstr(text, "still stale"), "failure", "a unit stays stale")) {
        /* An upgrade just after the start leaves no trace if its hook is killed or fails. */
        promise(world.stays_stale || node->hook_lost_at > service->unit.started_at,
                "gave up on a unit that another restart would renew");
        check_new_process(service, text);
        return;
    }
    service->notices_due++;
    if (count_if(strstr(text, "carries on"), "failure", "a reload has no effect")) {
        promise(service->has_failed_reload, "told of a failed reload twice, or untruly");
        service->has_failed_reload = false;
        return;
    }
    count_if(service != slurmd && slurmd_answers(node), "failure", "of another unit alone");
    /* A slurmd that is stopped under our hands does not answer. */
    bool has_cause = sg_max(sg_max(service->unwell_at, node->unwell_at), slurmd->administered_at) >=
                     current->turn_at;

    EACH (other, node->services)
        has_cause |= (!is_running(other) || other->unit.active_at >= current->turn_at) &&
                     strstr(text, other->unit.name);
    promise(has_cause, "told of a failure, though the unit and the node were well");
    promise(service->tried_at > service->failure_told_at,
            "told of a failure twice, or of one without a try");
    service->failure_told_at = world.now;
}

static void check_ended(struct node *node, const char *unit, const char *text)
{
    if (count_if(strstr(text, "stopped by someone else"), "ended", "by someone else's stop"))
        promise(subject_of(node, unit)->was_ever_stopped, "blamed someone else for a stop");
}

static void check_forced(struct node *node, const char *unit, const char *text)
{
    promise(current->is_forced, "told of forcing that nobody asked for");
}

static const struct {
    const char *event;
    void (*check)(struct node *node, const char *unit, const char *text);
} checks[] = {
    {"restarted", check_restarted},
    {"reloaded", check_reloaded},
    {"failed", check_failed},
    {"ended", check_ended},
    {"forced", check_forced},
    {"task-done", check_maintenance_done},
    {"upgraded", check_maintenance_done},
    {"rebooted", check_maintenance_done},
};

/* Each field is a format with at most one argument, which is a string unless it is the priority. */
FAKE(int, sd_journal_send, const char *format, ...)
{
    const char *text = "", *event = "", *unit = "";
    va_list list;

    va_start(list, format);
    for (; format; format = va_arg(list, const char *)) {
        const char *value = sg_ends_with(format, "%s") ? va_arg(list, const char *) : "";

        if (sg_ends_with(format, "%d"))
            (void)va_arg(list, int);
        text = sg_starts_with(format, "MESSAGE=") ? value : text;
        event = sg_starts_with(format, "SLURMGUARD_EVENT=") ? value : event;
        unit = sg_starts_with(format, "SLURMGUARD_UNIT=") ? value : unit;
    }
    va_end(list);
    before_effect("a message");
    trace(current->node, "[%s] %s", event, text);
    EACH (row, checks)
        if (count_if(sg_equal(row->event, event), "message", row->event))
            row->check(current->node, unit, text);
    after_effect("a message");
    return 0;
}
