#include "report/announce.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <limits.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "base/spawn.h"
#include "state/store.h"

#define NOTIFY_TIMEOUT (10 * SG_SEC)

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
    [SG_EVENT_OVERDUE] = {"overdue", LOG_WARNING},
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

static void write_journal(enum sg_event event, const char *unit, const char *text)
{
    sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", events[event].priority,
                    "SYSLOG_IDENTIFIER=slurmguard", "SLURMGUARD_EVENT=%s", events[event].name,
                    "SLURMGUARD_UNIT=%s", unit, NULL);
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
        write_journal(SG_EVENT_TROUBLE, unit, error.text);
}

void sg_record(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text)
{
    const char *line = sg_line(guard, text);

    write_journal(event, unit, line);
    if (event >= SG_EVENT_RESTARTED && event <= SG_EVENT_FAILED)
        write_history(guard, event, unit, line);
}

void sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text)
{
    sg_tell(guard, events[event].priority, "%s", text);
    sg_record(guard, event, unit, text);
}

void sg_notify(struct slurmguard *guard, const struct sg_settings *settings, enum sg_event event,
               const char *unit, const char *text)
{
    struct sg_error error;
    char host[HOST_NAME_MAX + 1] = "";

    if (!*settings->notify)
        return;
    gethostname(host, sizeof(host) - 1);

    /* To whoever is told, both mean "patched". */
    const char *name = events[event == SG_EVENT_RELOADED ? SG_EVENT_RESTARTED : event].name;
    struct sg_command command = {
        .argv = (const char *[]){settings->notify, NULL},
        .environment =
            (const char *[]){SG_SAFE_PATH, sg_text(guard, "SLURMGUARD_EVENT=%s", name),
                             sg_text(guard, "SLURMGUARD_UNIT=%s", unit),
                             sg_text(guard, "SLURMGUARD_HOST=%s", host),
                             sg_text(guard, "SLURMGUARD_MESSAGE=%s", sg_line(guard, text)), NULL},
        .timeout = NOTIFY_TIMEOUT,
    };

    if (sg_spawn(guard, &command, NULL, &error) != 0) {
        sg_explain(&error, "the notify program failed: %s", error.text);
        sg_announce(guard, SG_EVENT_TROUBLE, unit, error.text);
    }
}
