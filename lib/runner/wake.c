#include "runner/wake.h"

#include "config/settings.h"
#include "report/publish.h"
#include "state/notes.h"
#include "state/requests.h"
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

    if (*settings->metrics_file || sg_has_comment(guard, settings))
        sg_wake_runner(guard);
    else
        sg_requests_poke(guard);
}
