#include "runner/wake.h"

#include <unistd.h>

#include "config/settings.h"
#include "runner/announce.h"
#include "runner/answer.h"
#include "state/notes.h"
#include "state/requests.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/unit.h"

/*
 * Before systemd 246 a path unit is not looked at again when its service ends. A runner says that
 * it is exiting before it looks for the last time, so either it sees our change or we see its note.
 */
bool sg_wake_runner(struct slurmguard *guard)
{
    struct sg_waiting note;
    struct sg_unit runner;

    sg_requests_poke(guard);
    if (!sg_unit_is_active(guard, SG_PATH_UNIT))
        return false;
    sg_waiting_load(guard, &note);

    bool is_exiting = note.is_exiting && sg_unit_read(guard, SG_RUNNER_UNIT, &runner, NULL) &&
                      (uint64_t)runner.pid == note.pid;

    sg_bus_call(guard, NULL, is_exiting ? "RestartUnit" : "StartUnit", NULL, "ss", SG_RUNNER_UNIT,
                "fail");
    return true;
}

void sg_refresh_runner(struct slurmguard *guard)
{
    const struct sg_settings *settings = sg_settings(guard);

    if (*settings->metrics_file || sg_has_comment(guard))
        sg_wake_runner(guard);
    else
        sg_requests_poke(guard);
}

bool sg_may_have_comment(struct slurmguard *guard)
{
    return access(sg_state_path(guard, SG_COMMENT_MARK), F_OK) == 0;
}

bool sg_has_comment(struct slurmguard *guard)
{
    return sg_settings(guard)->publish || sg_may_have_comment(guard);
}

/* These pass in moments. The hook itself is called by an upgrade. */
#define BRIEF_WAITS                                                                                \
    (SG_ONLY(SG_CLEAR) | SG_ONLY(SG_UPGRADE) | SG_ONLY(SG_STAGGER) | SG_ONLY(SG_UNIT_BUSY) |       \
     SG_ONLY(SG_DOWNLOAD))

static const char *forecast(struct slurmguard *guard, const char *name)
{
    struct sg_progress progress;

    sg_progress_load(guard, &progress, NULL);

    struct sg_wait wait = sg_wait_of(guard, &(struct sg_request){.name = name}, &progress);

    return SG_ONLY(wait.obstacle) & BRIEF_WAITS
               ? "requested: no step is running, so it begins once the checks pass"
               : sg_text(guard, "deferred: %s", wait.cause.text);
}

const char *sg_confirm_request(struct slurmguard *guard, const char *name, const char *what)
{
    bool is_watched = sg_wake_runner(guard);

    SG_COPY(guard->filed.name, name);

    const char *line =
        sg_text(guard, "%s %s%s", what, forecast(guard, name),
                is_watched ? ""
                           : "; but systemd does not show " SG_PATH_UNIT
                             " as active, which starts the runner (see slurmguard doctor)");

    sg_record(guard, SG_EVENT_REQUESTED, name, line);
    return line;
}
