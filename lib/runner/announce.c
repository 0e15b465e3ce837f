#include "runner/announce.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/spawn.h"
#include "state/notes.h"

#define NOTIFY_TIMEOUT (10 * SG_SEC)
/* Linux starts no program with a variable of more than 128 KiB. */
#define PACKAGES_MAX (120 << 10)

static const struct {
    const char *name;
    int priority;
} events[] = {
    [SG_EVENT_REQUESTED] = {"requested", LOG_INFO},
    [SG_EVENT_INTERCEPTED] = {"intercepted", LOG_WARNING},
    [SG_EVENT_WAITING] = {"waiting", LOG_INFO},
    [SG_EVENT_BLOCKED] = {"blocked", LOG_WARNING},
    [SG_EVENT_ENDED] = {"ended", LOG_INFO},
    [SG_EVENT_HELD] = {"held", LOG_NOTICE},
    [SG_EVENT_RELEASED] = {"released", LOG_NOTICE},
    [SG_EVENT_FORCED] = {"forced", LOG_WARNING},
    [SG_EVENT_RESERVED] = {"reserved", LOG_NOTICE},
    [SG_EVENT_TRIAL] = {"trial", LOG_NOTICE},
    [SG_EVENT_OVERDUE] = {"overdue", LOG_WARNING},
    [SG_EVENT_ASKED] = {"asked", LOG_NOTICE},
    [SG_EVENT_RESTARTED] = {"restarted", LOG_NOTICE},
    [SG_EVENT_RELOADED] = {"reloaded", LOG_NOTICE},
    [SG_EVENT_TASK_DONE] = {"task-done", LOG_NOTICE},
    [SG_EVENT_UPGRADED] = {"upgraded", LOG_NOTICE},
    [SG_EVENT_REBOOTED] = {"rebooted", LOG_NOTICE},
    [SG_EVENT_FAILED] = {"failed", LOG_ERR},
    [SG_EVENT_TROUBLE] = {"trouble", LOG_WARNING},
};

const char *sg_event_name(enum sg_event event)
{
    return events[event].name;
}

/* The journal and the notify program get these under the same names. */
struct details {
    const char *action, *packages, *old_kernel, *new_kernel;
};

static struct details details_of(struct slurmguard *guard, const struct sg_notice *notice)
{
    bool has_kernels = notice->old_kernel && *notice->old_kernel;
    char *packages = notice->packages.count ? sg_allocate(guard, PACKAGES_MAX) : NULL;
    size_t used = 0;

    SG_EACH (line, &notice->packages)
        if (packages && used + strlen(*line) + 2 <= PACKAGES_MAX)
            used += (size_t)sprintf(packages + used, "%s%s", used ? "\n" : "", *line);
    return (struct details){notice->action ? notice->action : "", packages ? packages : "",
                            has_kernels ? notice->old_kernel : "",
                            has_kernels ? sg_running_kernel(guard) : ""};
}

static void write_journal(struct slurmguard *guard, const struct sg_notice *notice)
{
    struct details details = details_of(guard, notice);

    sd_journal_send("MESSAGE=%s", sg_line(guard, notice->text), "PRIORITY=%d",
                    events[notice->event].priority, "SYSLOG_IDENTIFIER=slurmguard",
                    "SLURMGUARD_EVENT=%s", events[notice->event].name, "SLURMGUARD_UNIT=%s",
                    notice->unit, "SLURMGUARD_ACTION=%s", details.action, "SLURMGUARD_PACKAGES=%s",
                    details.packages, "SLURMGUARD_OLD_KERNEL=%s", details.old_kernel,
                    "SLURMGUARD_NEW_KERNEL=%s", details.new_kernel, NULL);
}

static void write_history(struct slurmguard *guard, enum sg_event event, const char *unit,
                          const char *text)
{
    struct sg_error error;
    struct sg_history history;

    sg_history_load(guard, &history);
    history.restarts += event == SG_EVENT_RESTARTED;
    history.reloads += event == SG_EVENT_RELOADED;
    history.tasks += event == SG_EVENT_TASK_DONE;
    history.upgrades += event == SG_EVENT_UPGRADED;
    history.reboots += event == SG_EVENT_REBOOTED;
    history.failures += event == SG_EVENT_FAILED;
    history.time = sg_wall_seconds();
    history.unit = unit;
    history.result = events[event].name;
    history.detail = text;
    if (!sg_history_save(guard, &history, &error))
        write_journal(guard, &(struct sg_notice){
                                 .event = SG_EVENT_TROUBLE, .unit = unit, .text = error.text});
}

static void record(struct slurmguard *guard, const struct sg_notice *notice)
{
    write_journal(guard, notice);
    if (notice->event >= SG_EVENT_RESTARTED && notice->event <= SG_EVENT_FAILED)
        write_history(guard, notice->event, notice->unit, sg_line(guard, notice->text));
}

void sg_record(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text)
{
    record(guard, &(struct sg_notice){.event = event, .unit = unit, .text = text});
}

void sg_announce_notice(struct slurmguard *guard, const struct sg_notice *notice)
{
    sg_tell(guard, events[notice->event].priority, "%s", notice->text);
    record(guard, notice);
}

void sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text)
{
    sg_announce_notice(guard, &(struct sg_notice){.event = event, .unit = unit, .text = text});
}

void sg_notify(struct slurmguard *guard, const struct sg_settings *settings,
               const struct sg_notice *notice)
{
    enum sg_event event = notice->event;
    struct sg_error error;
    char host[HOST_NAME_MAX + 1] = "";

    if (!*settings->notify)
        return;
    gethostname(host, sizeof(host) - 1);

    /* To whoever is told, both mean "patched". */
    const char *name = events[event == SG_EVENT_RELOADED ? SG_EVENT_RESTARTED : event].name;
    struct details details = details_of(guard, notice);
    struct sg_command command = {
        .argv = (const char *[]){settings->notify, NULL},
        .environment =
            (const char *[]){SG_SAFE_PATH, sg_text(guard, "SLURMGUARD_EVENT=%s", name),
                             sg_text(guard, "SLURMGUARD_UNIT=%s", notice->unit),
                             sg_text(guard, "SLURMGUARD_HOST=%s", host),
                             sg_text(guard, "SLURMGUARD_MESSAGE=%s", sg_line(guard, notice->text)),
                             sg_text(guard, "SLURMGUARD_ACTION=%s", details.action),
                             sg_text(guard, "SLURMGUARD_PACKAGES=%s", details.packages),
                             sg_text(guard, "SLURMGUARD_OLD_KERNEL=%s", details.old_kernel),
                             sg_text(guard, "SLURMGUARD_NEW_KERNEL=%s", details.new_kernel), NULL},
        .timeout = NOTIFY_TIMEOUT,
    };

    if (sg_spawn(guard, &command, NULL, &error) != 0) {
        sg_explain(&error, "the notify program failed: %s", error.text);
        sg_announce(guard, SG_EVENT_TROUBLE, notice->unit, error.text);
    }
}
