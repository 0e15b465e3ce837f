/* The journal and the notify program, under the real runner/announce.c. */
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <stdlib.h>
#include <systemd/sd-journal.h>

#include "base/spawn.h"
#include "node.h"

/* The process that the text names or else, of those not yet told of, the first that was well. */
static struct process *find_subject(struct service *service, const char *text)
{
    const size_t count = SG_COUNT(service->processes);
    const char *named = strstr(text, "PID ");

    if (named)
        return &service->processes[strtoul(named + strlen("PID "), NULL, 10) % count];
    for (size_t pid = 1; pid <= (size_t)service->pid; pid++)
        if (service->processes[pid % count].was_well && !service->processes[pid % count].is_told)
            return &service->processes[pid % count];
    return process_of(service);
}

static void check_new_process(struct service *service, const char *text)
{
    struct process *process = find_subject(service, text);

    promise(!process->is_told, "told of a new process twice, or of one that never came");
    promise(process->was_well, "told of success, though the unit was never well");
    promise(process->was_fresh_and_well || !strstr(text, "nothing stale"),
            "called a stale process fresh");
    process->is_told = true;
    service->notices_due++;
}

static void check_restarted(const char *unit, const char *text)
{
    struct service *service = service_named(unit);

    check_new_process(service, text);
    service->done_told_at = node.now;
}

static void check_reloaded(const char *unit, const char *text)
{
    struct service *service = service_named(unit);

    promise(find_subject(service, text)->is_from_reload || !strstr(text, "PID "),
            "told of a reload that was none");
    check_new_process(service, text);
    service->reload_told_at = node.now;
}

static void check_failed(const char *unit, const char *text)
{
    if (maintenance_named(unit)) {
        check_maintenance_failed(maintenance_named(unit), text);
        return;
    }

    struct service *service = service_named(unit);

    if (count_if(strstr(text, "still stale"), "failure", "a unit stays stale")) {
        promise(node.stays_stale, "gave up on a unit that another restart would renew");
        check_new_process(service, text);
        return;
    }
    service->notices_due++;
    if (count_if(strstr(text, "carries on"), "failure", "a reload has no effect")) {
        promise(service->has_failed_reload, "told of a failed reload twice, or untruly");
        service->has_failed_reload = false;
        return;
    }
    count_if(service != slurmd_service && slurmd_answers(), "failure", "of another unit alone");
    /* A slurmd that is stopped under our hands does not answer. */
    promise(sg_max(sg_max(service->unwell_at, node.unwell_at), slurmd_service->administered_at) >=
                    node.turn.began_at ||
                (slurmd_service->stopped_at && strstr(text, "start it")),
            "told of a failure, though the unit and the node were well");
    promise(service->tried_at > service->failure_told_at,
            "told of a failure twice, or of one without a try");
    service->failure_told_at = node.now;
}

static void check_ended(const char *unit, const char *text)
{
    if (count_if(strstr(text, "stopped by someone else"), "ended", "by someone else's stop"))
        promise(service_named(unit)->ever_stopped, "blamed someone else for a stop");
}

static void check_forced(const char *unit, const char *text)
{
    promise(node.turn.is_forced, "told of forcing that nobody asked for");
}

static const struct {
    const char *event;
    void (*check)(const char *unit, const char *text);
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
int sd_journal_send(const char *format, ...)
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
    trace("we log [%s] %s", event, text);
    EACH (row, checks)
        if (count_if(sg_equal(row->event, event), "message", row->event))
            row->check(unit, text);
    after_effect("a message");
    return 0;
}

static const char *variable(const struct sg_command *command, const char *prefix)
{
    for (const char *const *entry = command->environment; *entry; entry++)
        if (sg_starts_with(*entry, prefix))
            return *entry + strlen(prefix);
    return "";
}

/* base/spawn.h. With this here, nothing that links can run a real program. */
int sg_spawn(struct slurmguard *guard, const struct sg_command *command, const char **output,
             struct sg_error *error)
{
    promise(sg_equal(command->argv[0], "/notify"), "ran a program that nobody named");
    before_effect("a notice");

    const char *name = variable(command, "SLURMGUARD_UNIT=");
    unsigned *due = maintenance_named(name) ? &maintenance_named(name)->notices_due
                                            : &service_named(name)->notices_due;

    if (!sg_equal(variable(command, "SLURMGUARD_EVENT="), "overdue"))
        promise((*due)-- > 0, "gave notice of an outcome twice");
    after_effect("a notice");
    let_pass(dice(4) ? 0 : 10 * SG_SEC);
    return 0;
}
